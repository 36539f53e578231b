// The cases of `apply` that read alike for integers and reals, which are of the type ORDERED.
// clang-format off
case kLess: return ORDERED(a < b);
case kLessEqual: return ORDERED(a <= b);
case kGreater: return ORDERED(a > b);
case kGreaterEqual: return ORDERED(a >= b);
case kEqual: return ORDERED(a == b);
case kNotEqual: return ORDERED(!(a == b));
case kIdentity: return a;
case kLogicalNot: return ORDERED(a == 0);
case kLogicalAnd: return ORDERED(!(a == 0 || b == 0));
case kLogicalOr: return ORDERED(!(a == 0 && b == 0));
case kLogicalXor: return ORDERED((a == 0) != (b == 0));
case kHeaviside: return a == 0 ? b : ORDERED(a > 0);
case kThreshold: return a <= c ? d : b;
case kHardtanhBackward: return b <= c || b >= d ? 0 : a;
case kWhere: return a == 0 ? c : b;
case kKeepUnlessNegative: return b < 0 ? 0 : a;
case kNegate: return -a;
case kSignum: return ORDERED(int(a > 0) - int(a < 0));
case kAdd: return a + c * b;
case kMultiply: return a * b;
case kSquare: return a * a;
case kCube: return a * a * a;
case kAddProduct: return a + d * b * c;
case kRamp: return b + a * c;
// clang-format on
#undef ORDERED
