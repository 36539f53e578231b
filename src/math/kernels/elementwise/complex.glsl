// The operators on complex numbers.
#include "math/kernels/functions/complex.glsl"

Pair truth(bool holds) { return Pair(Number(holds), 0); }
bool is_nonzero(Pair z) { return !all(equal(z, Pair(0))); }

// Every call is inlined, so the operators that go through polar form share one of each function.
Pair by_polar_form(Pair a, Pair b) {
  const Number size = hypotenuse(a.x, a.y);
  if (kOp == kAbs) return Pair(size, 0);
  if (kOp == kSignum) return size == 0 ? Pair(0) : over(a, Pair(size, 0));
  if (kOp == kAngle || kOp == kLog || kOp == kPower) {
    const Pair logarithm = Pair(log_e(size), arc_tangent2(a.y, a.x));
    if (kOp != kPower) return kOp == kLog ? logarithm : Pair(logarithm.y, 0);
    if (!is_nonzero(b)) return Pair(1, 0);
    if (size == 0 && b.x > 0) return Pair(0);
    a = times(b, logarithm);
  }
  const bool is_circular = kOp == kSin || kOp == kCos;
  const Number angle = kOp == kPolar ? b.x : (is_circular ? a.x : a.y);
  const Pair turn = Pair(cosine(angle), sine(angle));
  if (is_circular) {
    return (kOp == kSin ? turn.yx : conjugate(turn)) *
           Pair(hyperbolic_cosine(a.y), hyperbolic_sine(a.y));
  }
  if (kOp == kPolar) return a.x * turn;
  const Number radius = exp_e(a.x);
  return Pair(radius * turn.x, angle == 0 ? angle : radius * turn.y);
}

Pair apply(Pair a, Pair b, Pair c, Pair d) {
  const Pair one = Pair(1, 0);
  switch (kOp) {
    case kEqual: return truth(all(equal(a, b)));
    case kNotEqual: return truth(!all(equal(a, b)));
    case kIdentity: return a;
    case kLogicalNot: return truth(!is_nonzero(a));
    case kLogicalAnd: return truth(is_nonzero(a) && is_nonzero(b));
    case kLogicalOr: return truth(is_nonzero(a) || is_nonzero(b));
    case kLogicalXor: return truth(is_nonzero(a) != is_nonzero(b));
    case kWhere: return a.x == 0 ? c : b;
    case kKeepUnlessNegative: return b.x < 0 ? Pair(0) : a;
    case kNegate: return -a;
    case kAdd: return a + (c.y == 0 ? c.x * b : times(c, b));
    case kMultiply: return times(a, b);
    case kSquare: return times(a, a);
    case kCube: return times(times(a, a), a);
    case kAddProduct: return a + times(times(d, b), c);
    case kRamp: return b + a.x * c;
    case kDivide: return over(a, b);
    case kReciprocal: return over(one, a);
    case kAddQuotient: return a + over(times(d, b), c);
    case kLerp: return dot(c, c) < 0.25 ? a + times(c, b - a) : b - times(b - a, one - c);
    case kSqrt:
    case kRsqrt: a = complex_root(a); return kOp == kSqrt ? a : over(one, a);
    case kSigmoidBackward: return times(a, conjugate(times(one - b, b)));
    case kTanhBackward: return times(a, conjugate(one - times(b, b)));
    case kRectangular: return Pair(a.x, b.x);
  }
  return by_polar_form(a, b);
}
