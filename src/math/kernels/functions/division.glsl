// Quotients and remainders.
#ifndef STREW_FUNCTIONS_DIVISION
#define STREW_FUNCTIONS_DIVISION

#include "math/kernels/functions/representation.glsl"

/// The significand of an estimate that lies in [1, 2], or a few ulp outside.
NumberBits estimated_significand(Number estimate) {
  return to_bits(estimate) - to_bits(Number(1)) + kLeadingDigit;
}

/// Correctly rounded. The device's estimate is corrected by its remainder, which is so small that
/// wrapping integers give it exactly.
Number divide(Number x, Number y) {
  const NumberBits divisor = significand(y);
  const int shift = significand(x) < divisor ? 1 : 0;
  const NumberBits dividend = significand(x) << (shift + kFractionBits);
  const Number inverse = 1 / assembled(divisor, 0);
  NumberBits digits = estimated_significand(assembled(significand(x), shift) * inverse);
  const Number excess = Number(SignedBits(dividend - digits * divisor)) * inverse;
  digits += NumberBits(SignedBits(floor(excess * (1 / kAllWhole))));
  // The answer is now `digits` or the next. A quotient is never a tie.
  if (SignedBits(dividend - digits * divisor) > SignedBits(divisor >> 1)) ++digits;

  const int exponent = binary_exponent(x) - binary_exponent(y) - shift;
  const bool vanishes = is_flushed(x) || isinf(y);
  const bool explodes = isinf(x) || is_flushed(y);
  Number result = exponent > kExponentBias ? kInf : assembled(digits, exponent);
  result = vanishes || exponent <= -kExponentBias ? Number(0) : result;
  result = explodes ? kInf : result;
  return (vanishes && explodes) || isnan(x) || isnan(y) ? kNan : flip_sign(copy_sign(result, x), y);
}

/// The device's quotient, which Vulkan bounds by 2.5 ulp only where 1 / y is a normal number.
Number quotient_of(Number x, Number y) {
  const Number scale = abs(y) > kAllWhole ? Number(0.25) : Number(1);
  precise const Number quotient = (x * scale) / (y * scale);
  const Number at_edge = x * copy_sign(isinf(y) ? Number(0) : kInf, y);
  return is_flushed(y) || isinf(y) ? at_edge : quotient;
}

/// C's fmod, by long division of the significands.
Number float_remainder(Number x, Number y) {
  const int spare_bits = kNumberBits - kFractionBits - 1;
  NumberBits rest = significand(x);
  ROLLED for (int gap = binary_exponent(x) - binary_exponent(y); gap >= 0; gap -= spare_bits) {
    rest = (rest << min(gap, spare_bits)) % significand(y);
  }
  const Number magnitude = times_power_of_two(Number(rest), binary_exponent(y) - kFractionBits);
  const Number result = abs(x) < abs(y) ? x : copy_sign(magnitude, x);
  return isinf(x) || isnan(x) || isnan(y) || is_flushed(y) ? kNan : result;
}

#endif
