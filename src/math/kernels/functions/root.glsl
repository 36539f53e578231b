// Square roots.
#ifndef STREW_FUNCTIONS_ROOT
#define STREW_FUNCTIONS_ROOT

#include "math/kernels/functions/division.glsl"

/// For a positive normal number. Of float64, Vulkan promises only the precision of float32.
Number inverse_root_of_normal(Number x) {
  Number estimate = inversesqrt(x);
#ifdef STREW_FLOAT64
  UNROLLED for (int i = 0; i < 2; ++i) {
    precise const Number shortfall = 1 - x * estimate * estimate;
    estimate = fma(estimate / 2, shortfall, estimate);
  }
#endif
  return estimate;
}

Number inverse_root(Number x) {
  const Number at_edge = is_flushed(x) ? copy_sign(kInf, x) : (x > 0 ? Number(0) : kNan);
  const Number root = inverse_root_of_normal(x);
  return is_positive_normal(x) ? root : at_edge;
}

/// Correctly rounded, by the method of `divide`.
Number square_root(Number x) {
  const int odd = binary_exponent(x) & 1;
  const NumberBits square = significand(x) << (odd + kFractionBits);
  const Number scaled = assembled(significand(x), odd);
  const Number inverse = inverse_root_of_normal(scaled);
  NumberBits digits = estimated_significand(scaled * inverse);
  const Number excess = Number(SignedBits(square - digits * digits)) * inverse;
  digits += NumberBits(SignedBits(floor(excess * (0.5 / kAllWhole))));
  if (SignedBits(square - digits * digits) > SignedBits(digits)) ++digits;

  const Number at_edge = is_flushed(x) ? copy_sign(Number(0), x) : (x > 0 ? kInf : kNan);
  const Number root = assembled(digits, binary_exponent(x) >> 1);
  return is_positive_normal(x) ? root : at_edge;
}

Number hypotenuse(Number x, Number y) {
  const int exponent = max(binary_exponent(x), binary_exponent(y));
  const Number a = times_power_of_two(x, -exponent);
  const Number b = times_power_of_two(y, -exponent);
  const Number root = times_power_of_two(square_root(a * a + b * b), exponent);
  return isinf(x) || isinf(y) ? kInf : root;
}

#endif
