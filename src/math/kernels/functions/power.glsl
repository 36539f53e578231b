// C's pow.
#ifndef STREW_FUNCTIONS_POWER
#define STREW_FUNCTIONS_POWER

#include "math/kernels/functions/exponential.glsl"
#include "math/kernels/functions/logarithm.glsl"
#include "math/kernels/functions/rounding.glsl"

/// Whole exponents below this are multiplied out. From here up, only powers of two are exact.
const int kMultipliedPowers = 2 * (kFractionBits + 1) / 3;
const int kMultipliedBits = kMultipliedPowers > 16 ? 6 : 4;

Number whole_power(Number x, int n) {
  Number product = 1;
  Number square = x;
  UNROLLED for (int bit = 0; bit < kMultipliedBits; ++bit) {
    product = (n >> bit & 1) != 0 ? product * square : product;
    square *= square;
  }
  return product;
}

/// For a positive normal `x`. The exponential magnifies the error of y * log2(x) by that product's
/// size, so the logarithm is kept in two parts, of which the higher has half the digits.
Number power_by_logarithm(Number x, Number y) {
  const LogArgument argument = log_argument(x);
  const Number rest = argument.rest;
  const Number inverse = 1 / (2 + rest);
  const Number z_high = upper_half(rest * inverse);
  const Number rest_high = upper_half(rest);
  precise const Number z_low =
      inverse * (rest - 2 * z_high - z_high * rest_high - z_high * (rest - rest_high));
  const Number z = z_high + z_low;
  const Number tail = fma(z * z * z, log_series(z * z), 2 * z_low);

  // 2 log2(e), in two parts.
  const Number scale_high = Number(2.8857421875lf);
  const Number scale_low = Number(-3.5210572207318528015e-4lf);
  const Number n = Number(argument.n);
  const Number small = fma(z_high, scale_low, tail * kLog2E);
  const Number log_high = upper_half(fma(z_high, scale_high, small) + n);
  precise const Number log_low = n - log_high + z_high * scale_high + small;

  const Number y_high = upper_half(y);
  precise const Number high = y_high * log_high;
  precise const Number low = fma(y - y_high, log_high, y * log_low);
  return exp_2_of_sum(high, low);
}

Number power(Number x, Number y) {
  const Number base = abs(x);
  const bool whole = round_down(y) == y;
  Number result;
  if (whole && y >= 0 && y < kMultipliedPowers) {
    result = whole_power(base, int(y));
  } else {
    result = power_by_logarithm(base, y);
    if (!is_positive_normal(base) || isinf(y)) result = (base > 1) == (y > 0) ? kInf : Number(0);
    if (isnan(x) || isnan(y) || (!whole && is_positive_normal(-x))) result = kNan;
    if (x == 1 || (x == -1 && whole)) result = 1;
  }
  const bool odd = whole && abs(y) >= 1 && round_down(y * 0.5) != y * 0.5;
  return odd ? copy_sign(result, x) : result;
}

#endif
