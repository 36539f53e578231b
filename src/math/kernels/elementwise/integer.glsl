// The operators on integers. It is included once for each width of `Integer`. Narrower dtypes
// compute in 32 bits, and wrap as they are stored.

// SPIR-V leaves both undefined for a divisor of 0 or an overflow, and the remainder for negatives.
Integer truncated_quotient(Integer a, Integer b) {
  if (b == 0) return 0;
  return b == -1 ? -a : a / b;
}
Integer truncated_remainder(Integer a, Integer b) {
  return b == 0 ? 0 : a - truncated_quotient(a, b) * b;
}

Integer floored_quotient(Integer a, Integer b) {
  const Integer q = truncated_quotient(a, b);
  return b != 0 && q * b != a && (a < 0) != (b < 0) ? q - 1 : q;
}

Integer greatest_common_divisor(Integer a, Integer b) {
  while (b != 0) {
    const Integer rest = truncated_remainder(a, b);
    a = b;
    b = rest;
  }
  return abs(a);
}

Integer integer_power(Integer base, Integer exponent) {
  if (exponent < 0) return abs(base) != 1 ? 0 : ((exponent & 1) != 0 ? base : 1);
  Integer result = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) result *= (exponent & 1) != 0 ? base : 1;
  return result;
}

Integer apply(Integer a, Integer b, Integer c, Integer d) {
  const int bits = 8 * int(SIZE_OF(kType));
  const bool shifts_out = b < 0 || b >= bits;
  switch (kOp) {
    case kBitNot: return kType == kBool ? Integer(a == 0) : ~a;
    case kBitAnd: return a & b;
    case kBitOr: return a | b;
    case kBitXor: return a ^ b;
    case kShiftLeft: return shifts_out ? 0 : a << b;
    case kShiftRight: return shifts_out ? -Integer(a < 0) : a >> b;
    case kGcd: return greatest_common_divisor(a, b);
    case kLcm: return abs(truncated_quotient(a, greatest_common_divisor(a, b)) * b);

    case kMaximum:
    case kMaximumNumber: return max(a, b);
    case kMinimum:
    case kMinimumNumber: return min(a, b);
    case kClamp: return min(max(a, b), c);
    case kRemainder: return b == 0 ? 0 : a - floored_quotient(a, b) * b;
    case kFmod: return truncated_remainder(a, b);
    case kFloorDivide: return floored_quotient(a, b);
    case kTruncDivide: return truncated_quotient(a, b);
    case kHasSignBit: return Integer(a < 0);
    case kAbs: return abs(a);
    case kPower: return integer_power(a, b);
#define ORDERED Integer
#include "math/kernels/elementwise/ordered.glsl"
  }
  return 0;
}

#undef Integer
