// The operators on reals.
#include "backend/vulkan/kernels/common/ieee.glsl"
#include "math/kernels/elementwise/activations.glsl"

// Python's % and //, as in PyTorch.
Number floored_remainder(Number a, Number b) {
  const Number rest = float_remainder(a, b);
  return rest != 0 && (b < 0) != (rest < 0) ? rest + b : rest;
}
Number floored_quotient(Number a, Number b) {
  const Number rest = b == 0 ? 0 : float_remainder(a, b);
  const Number q = divide(a - rest, b) - Number(rest != 0 && (b < 0) != (rest < 0));
  if (q == 0) return is_negative(a) != is_negative(b) ? -0.0 : 0.0;
  const Number whole = round_down(q);
  return q - whole > 0.5 ? whole + 1 : whole;
}

/// To a multiple of `unit` if `is_coarse`, and else of its reciprocal.
Number round_to_unit(Number x, Number unit, bool is_coarse) {
  precise const Number scaled = is_coarse ? divide(x, unit) : x * unit;
  return is_coarse ? round_even(scaled) * unit : divide(round_even(scaled), unit);
}

/// C's frexp, on bits, so that a subnormal keeps its digits.
Number split_exponent(Number x, out int exponent) {
  const NumberBits magnitude = to_bits(x) & ~kSignBit;
  exponent = 0;
  if (magnitude == 0 || isinf(x) || isnan(x)) return x;
  const int lacking = max(kFractionBits - top_bit(uint64_t(magnitude)), 0);
  exponent = binary_exponent(x) + 1 - max(lacking - 1, 0);
  return copy_sign(assembled(significand(from_bits(magnitude << lacking)), -1), x);
}

/// In the base whose natural logarithm is `unit`.
Number log_of_sum(Number a, Number b, Number unit) {
  if (a == b && isinf(a)) return a;
  return greater_of(a, b) + log_one_plus(exp_e(-abs(a - b) * unit)) * (1 / unit);
}

Number times_log(Number x, Number y, Number log_y) { return x == 0 && !isnan(y) ? 0 : x * log_y; }

Number interpolated(Number from, Number to, Number weight) {
  return abs(weight) < 0.5 ? from + weight * (to - from) : to - (to - from) * (1 - weight);
}

Number apply(Number a, Number b, Number c, Number d, Number e, Number f) {
  switch (kOp) {
    case kMaximum: return greater_of(a, b);
    case kMinimum: return lesser_of(a, b);
    case kMaximumNumber: return a < b || isnan(a) ? b : a;
    case kMinimumNumber: return a > b || isnan(a) ? b : a;
    case kClamp: return clamped(a, b, c);
    case kRemainder: return floored_remainder(a, b);
    case kFmod: return float_remainder(a, b);
    case kFloorDivide: return floored_quotient(a, b);
    case kTruncDivide: return round_to_zero(divide(a, b));
    case kHasSignBit: return Number(is_negative(a));
    case kAbs: return abs(a);
    case kPower: return power(a, b);

    case kDivide: return divide(a, b);
    case kReciprocal: return divide(1, a);
    case kAddQuotient: return a + divide(d * b, c);
    case kLerp: return interpolated(a, b, c);
    case kSqrt: return square_root(a);
    case kRsqrt: return inverse_root(a);
    case kExp: return exp_e(a);
    case kLog: return log_e(a);
    case kSin: return sine(a);
    case kCos: return cosine(a);
    case kAngle: return isnan(a) ? a : (a < 0 ? kPi : 0);
    case kSigmoidBackward: return a * (1 - b) * b;
    case kTanhBackward: return a * (1 - b * b);

    case kFloor: return round_down(a);
    case kCeil: return round_up(a);
    case kTrunc: return round_to_zero(a);
    case kRound: return round_even(a);
    case kRoundDecimals: return round_to_unit(a, b, c < 0);
    case kFrac: return a - round_to_zero(a);
    case kCopySign: return copy_sign(a, b);
    case kNextAfter: return next_after(a, b);
    case kMantissa:
    case kExponent: {
      int exponent;
      const Number mantissa = split_exponent(a, exponent);
      return kOp == kMantissa ? mantissa : Number(exponent);
    }
    case kLdexp: return scale_by_power_of_two(a, int(clamp(b, -1e4, 1e4)));
    case kNanToNum: return isnan(a) ? b : (isinf(a) ? (a > 0 ? c : d) : a);
    case kHypot: return hypotenuse(a, b);
    case kExp2: return exp_2(a);
    case kExpm1: return exp_minus_one(a);
    case kLog2: return log_2(a);
    case kLog10: return log_10(a);
    case kLog1p: return log_one_plus(a);
    case kLogAddExp:
    case kLogAddExp2: return log_of_sum(a, b, kOp == kLogAddExp ? 1 : kLn2);
    case kXlogy: return times_log(a, b, log_e(b));
    case kXlog1py: return times_log(a, b, log_one_plus(b));
    case kLogit: return logit(a, b);
    case kLogitBackward: return logit_backward(a, b, c);
    case kTan: return tangent(a);
    case kSinc: return a == 0 ? 1 : quotient_of(sine_of_pi_times(a), kPi * a);
    case kAsin: return arc_sine(a);
    case kAcos: return arc_cosine(a);
    case kAtan: return arc_tangent(a);
    case kAtan2: return arc_tangent2(a, b);
    case kSinh: return hyperbolic_sine(a);
    case kCosh: return hyperbolic_cosine(a);
    case kTanh: return hyperbolic_tangent(a);
    case kAsinh: return area_sine(a);
    case kAcosh: return area_cosine(a);
    case kAtanh: return area_tangent(a);
    case kErf: return error_function(a);
    case kErfc: return error_complement(a);
    case kErfinv: return inverse_error_function(a);
    case kLgamma: return log_gamma(a);
    case kDigamma: return digamma(a);

    // A backward pass has the gradient as a, unless PyTorch's own kernel has it later.
    case kSigmoid: return logistic(a);
    case kLogSigmoid: return -soft_ramp(-a);
    case kLogSigmoidBackward: return a * logistic(-b);
    case kGelu: return a * normal_below(a);
    case kGeluBackward: return a * gelu_slope(b);
    case kGeluTanh: return a * gelu_gate(a);
    case kGeluTanhBackward: return a * gelu_tanh_slope(b);
    case kSilu: return a * logistic(a);
    case kSiluBackward: return a * silu_slope(b);
    case kMish: return a * mish_gate(a);
    case kMishBackward: return a * mish_slope(b);
    case kSoftplus: return a * b > c ? a : quotient_of(soft_ramp(a * b), b);
    case kSoftplusBackward: return b * c > d ? a : a * logistic(b * c);
    case kElu: return a > 0 ? a * c : exp_minus_one(a * d) * (b * c);
    case kEluBackward: return b > 0 ? a * d : a * e * (c * d) * exp_e(b * e);
    case kEluBackwardFromResult: return b > 0 ? a * d : a * e * (b + c * d);
    case kLeakyRelu: return a > 0 ? a : a * b;
    case kLeakyReluBackward: return a > 0 ? b : b * c;
    case kHardsigmoid: return hardsigmoid(a);
    case kHardsigmoidBackward: return abs(b) < 3 ? a * (Number(1) / 6) : 0;
    case kHardswish: return a * hardsigmoid(a);
    case kHardswishBackward: return b <= -3 ? 0 : a * hardswish_slope(b);
    case kHardshrink: return abs(a) <= b ? 0 : a;
    case kSoftshrink: return abs(a) <= b ? 0 : a - copy_sign(b, a);
    case kShrinkBackward: return abs(b) <= c ? 0 : a;
    case kGlu: return a * logistic(b);

    case kSquaredError: return (a - b) * (a - b);
    case kScaledDifference: return d * (a - b) * c;
    case kHuber: return huber(a - b, c, d);
    case kHuberBackward: return d * huber_slope(a - b, e) * c;
    case kRenormFactor: return a > b ? divide(b, a + 1e-7) : 1;
    case kNormalise: return (a - b) * c + d;
    case kNormaliseBackward: return a * d + (b - c) * e + f;
#define ORDERED Number
#include "math/kernels/elementwise/ordered.glsl"
  }
  return 0;
}
