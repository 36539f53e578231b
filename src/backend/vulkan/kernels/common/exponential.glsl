// The exponential and the logarithm, where GLSL lacks them or gets them only roughly.
#ifndef STREW_EXPONENTIAL
#define STREW_EXPONENTIAL

#include "backend/vulkan/kernels/common/number.glsl"

const Number kLn2 = Number(0.69314718055994530942lf);
const Number kLog2E = Number(1.4426950408889634074lf);

// kLn2High has so few bits that its product with an exponent is exact. Below kExpLeast e^x is zero,
// and above kExpMost even half of it overflows.
#ifdef STREW_FLOAT64
const double kLowest = -1.7976931348623157e308lf;
const double kLn2High = 6.93147180369123816490e-1lf;
const double kLn2Low = 1.90821492927058770002e-10lf;
const double kExpLeast = -746;
const double kExpMost = 711;
const int kExpTerms = 13;
const int kLogTerms = 11;

double power_of_two(int n) { return as_double(uvec4(0, uint(n + 1023) << 20, 0, 0)); }
#else
const float kLowest = -3.4028234e38;
const float kLn2High = 0.693145751953125;
const float kLn2Low = 1.42860682e-6;
const float kExpLeast = -104;
const float kExpMost = 90;
const int kExpTerms = 8;
const int kLogTerms = 5;

float power_of_two(int n) { return as_float(uint(n + 127) << 23); }
#endif

/// x * 2^n, where `n` is up to twice a normal number's exponent.
Number times_power_of_two(Number x, int n) {
  const int half_n = n >> 1;
  precise const Number scaled = x * power_of_two(half_n) * power_of_two(n - half_n);
  return scaled;
}

/// e^x = 2^n * e^rest, with `rest` within ln 2 / 2 of zero.
struct ExpArgument {
  int n;
  Number rest;
};

ExpArgument exp_argument(Number x) {
  const Number near = x < kExpLeast ? kExpLeast : (x > kExpMost ? kExpMost : x);
  const Number n = roundEven(near * kLog2E);
  precise const Number rest = near - n * kLn2High - n * kLn2Low;
  return ExpArgument(int(n), rest);
}

/// e^rest - 1, by Taylor's series.
Number exp_series(Number rest) {
  Number series = 1;
  UNROLLED for (int k = kExpTerms; k > 1; --k) series = 1 + series * (rest * (Number(1) / k));
  precise const Number product = series * rest;
  return product;
}

/// 2^n * e^rest, to about 1 ulp.
Number exp_by_series(int n, Number rest) { return times_power_of_two(1 + exp_series(rest), n); }

/// In float32, Vulkan allows it 3 + 2 |x| ulp.
Number exponential(Number x) {
#ifdef STREW_FLOAT64
  const ExpArgument argument = exp_argument(x);
  return exp_by_series(argument.n, argument.rest);
#else
  return exp(x);
#endif
}

/// ln((1 + z) / (1 - z)) = 2 z + z^3 * log_series(z^2), for |z| up to 0.172.
Number log_series(Number square) {
  Number series = Number(2) / (2 * kLogTerms - 1);
  UNROLLED for (int k = kLogTerms - 2; k > 0; --k) {
    series = series * square + Number(2) / (2 * k + 1);
  }
  return series;
}

/// For a positive normal float32. Near 1, Vulkan bounds only the absolute error of its own.
Number logarithm(Number x) {
  const uint power = bits_of(float(x) * 1.41421356) & kInfinity;
  const Number z = (x - as_float(power)) / (x + as_float(power));
  const Number series = log_series(z * z) * (z * z) + 2;
  return (int(power >> 23) - 127) * kLn2 + z * series;
}

#endif
