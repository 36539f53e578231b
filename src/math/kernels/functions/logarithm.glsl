// Logarithms.
#ifndef STREW_FUNCTIONS_LOGARITHM
#define STREW_FUNCTIONS_LOGARITHM

#include "math/kernels/functions/representation.glsl"

/// x = 2^n * (1 + rest), with 1 + rest between the square roots of 1/2 and of 2.
struct LogArgument {
  int n;
  Number rest;
};

LogArgument log_argument(Number x) {
  const NumberBits least = to_bits(Number(0.70710678));
  const NumberBits above = to_bits(x) - least;
  precise const Number rest = from_bits((above & (kLeadingDigit - 1)) + least) - 1;
  return LogArgument(int(SignedBits(above) >> kFractionBits), rest);
}

/// ln(1 + rest). Writing 2 z as rest - z * rest keeps the division's error out of the leading term.
Number log_of_rest(Number rest) {
  const Number z = rest / (2 + rest);
  return fma(z, fma(z * z, log_series(z * z), -rest), rest);
}

Number log_of_argument(LogArgument argument) {
  const Number n = Number(argument.n);
  return fma(n, kLn2High, fma(n, kLn2Low, log_of_rest(argument.rest)));
}

/// `result` if `x` is a positive normal number, or else what every logarithm of `x` is.
Number log_or_edge(Number result, Number x) {
  const Number at_edge = is_flushed(x) ? -kInf : (x > 0 ? kInf : kNan);
  return is_positive_normal(x) ? result : at_edge;
}

Number log_e(Number x) { return log_or_edge(log_of_argument(log_argument(x)), x); }

Number log_2(Number x) {
  const LogArgument argument = log_argument(x);
  return log_or_edge(fma(log_of_rest(argument.rest), kLog2E, Number(argument.n)), x);
}

Number log_10(Number x) {
  // log10(2) in two parts, of which the first has an exact product with n, and log10(e).
  const Number high = Number(0.301025390625lf);
  const Number low = Number(4.6050389811952137389e-6lf);
  const Number scale = Number(0.43429448190325182765lf);
  const LogArgument argument = log_argument(x);
  const Number n = Number(argument.n);
  precise const Number sum = n * high + (log_of_rest(argument.rest) * scale + n * low);
  return log_or_edge(sum, x);
}

Number log_one_plus(Number x) {
  precise const Number sum = 1 + x;
  precise const Number lost = x - (sum - 1);
  LogArgument argument = log_argument(sum);
  argument.rest += times_power_of_two(lost, -argument.n);
  return copy_sign(log_or_edge(log_of_argument(argument), sum), x);
}

#endif
