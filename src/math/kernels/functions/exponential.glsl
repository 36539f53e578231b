// Exponentials. Unlike `exponential`, they are as accurate for a large argument as for a small one.
#ifndef STREW_FUNCTIONS_EXPONENTIAL
#define STREW_FUNCTIONS_EXPONENTIAL

#include "math/kernels/functions/representation.glsl"

/// Beyond this, a power of two is zero or infinite.
const Number kExp2Most = Number(kExponentBias + kFractionBits + 2);

Number exp_e(Number x) {
  const ExpArgument argument = exp_argument(x);
#ifdef STREW_FLOAT64
  return exp_by_series(argument.n, argument.rest);
#else
  return times_power_of_two(argument.rest == 0 ? 1.0 : exp(argument.rest), argument.n);
#endif
}

/// 2^(high + low), where `low` is small beside `high`. Exact where the sum is whole.
Number exp_2_of_sum(Number high, Number low) {
  const Number n = roundEven(high + low);
  precise const Number rest = (high - n) + low;
#ifdef STREW_FLOAT64
  const Number result = exp_by_series(int(n), rest * kLn2);
#else
  const Number result = times_power_of_two(rest == 0 ? 1.0 : exp2(rest), int(n));
#endif
  return abs(high) > kExp2Most ? (high > 0 ? kInf : Number(0)) : result;
}

Number exp_2(Number x) { return exp_2_of_sum(x, Number(0)); }

Number exp_minus_one(Number x) {
  // Below -40 the result is -1, and the bound keeps 2^-n finite.
  const ExpArgument argument = exp_argument(x < -40 ? Number(-40) : x);
  precise const Number sum = exp_series(argument.rest) + (1 - power_of_two(-min(argument.n, 64)));
  return copy_sign(times_power_of_two(sum, argument.n), x);
}

Number logistic(Number x) {
  const Number small = exp_e(-abs(x));
  return (x < 0 ? small : Number(1)) / (1 + small);
}

#endif
