// The exponential and the logarithm, where GLSL lacks them or gets them only roughly.
#include "backend/vulkan/kernels/common/number.glsl"

#ifdef STREW_FLOAT64
const double kLowest = -1.7976931348623157e308lf;
const double kLn2 = 0.69314718055994530942lf;
const uint kLogTerms = 11;

double power_of_two(int n) { return as_double(uvec4(0, uint(n + 1023) << 20, 0, 0)); }

double exponential(double x) {
  const double near = x < -746.0 ? -746.0lf : (x > 710.0 ? 710.0lf : x);
  const double n = roundEven(near * 1.4426950408889634074lf);
  // The first part of ln 2 has so few bits that its product is exact.
  precise const double rest =
      near - n * 6.93147180369123816490e-1lf - n * 1.90821492927058770002e-10lf;
  double series = 1;
  UNROLLED for (int k = 13; k > 0; --k) series = 1 + series * (rest * (1.0lf / k));
  const int half_n = int(n) >> 1;
  precise const double scaled = series * power_of_two(half_n) * power_of_two(int(n) - half_n);
  return scaled;
}
#else
const float kLowest = -3.4028234e38;
const float kLn2 = 0.69314718;
const uint kLogTerms = 5;

float exponential(float x) { return exp(x); }
#endif

/// For a positive normal float32. Near 1, Vulkan bounds only the absolute error of its own.
Number logarithm(Number x) {
  const uint power = bits_of(float(x) * 1.41421356) & kInfinity;
  const Number z = (x - as_float(power)) / (x + as_float(power));
  Number series = 0;
  UNROLLED for (int k = int(kLogTerms) - 1; k >= 0; --k) {
    series = series * (z * z) + Number(2) / (2 * k + 1);
  }
  return (int(power >> 23) - 127) * kLn2 + z * series;
}
