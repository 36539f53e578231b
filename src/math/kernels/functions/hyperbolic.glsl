// The hyperbolic functions and their inverses.
#ifndef STREW_FUNCTIONS_HYPERBOLIC
#define STREW_FUNCTIONS_HYPERBOLIC

#include "math/kernels/functions/logarithm.glsl"
#include "math/kernels/functions/polynomial.glsl"
#include "math/kernels/functions/root.glsl"

// sinh x = x + x^3 * hyperbolic_sine_fit(x^2), for |x| up to 1. Errors: 2e-8 and 1e-16.
#ifdef STREW_FLOAT64
const double kHyperbolicSineFit[] = {0.1666666666666604lf,     0.008333333333455088lf,
                                     0.0001984126976206075lf,  2.755734290928065e-06lf,
                                     2.5048531267279547e-08lf, 1.6324303223818026e-10lf};
#else
const float kHyperbolicSineFit[] = {0.16666716, 0.008330254, 0.00020374203};
#endif
POLYNOMIAL(hyperbolic_sine_fit, kHyperbolicSineFit)

// tanh x = x + x^3 * hyperbolic_tangent_fit(x^2), for |x| up to 1. Errors: 5e-9 and 2e-16.
#ifdef STREW_FLOAT64
const double kHyperbolicTangentFit[] = {
    -0.3333333333332884lf,     0.1333333333293148lf,     -0.05396825384102495lf,
    0.02186948648470073lf,     -0.00886321578078015lf,   0.003592004059663741lf,
    -0.0014552987199644269lf,  0.0005883789028143932lf,  -0.00023543706993158403lf,
    9.082290905057626e-05lf,   -3.182496750940165e-05lf, 9.136389252814999e-06lf,
    -1.8256531714915876e-06lf, 1.832466383442061e-07lf};
#else
const float kHyperbolicTangentFit[] = {-0.33333293,  0.13332282,   -0.053875994, 0.021475814,
                                       -0.007930326, 0.0022899853, -0.0003552271};
#endif
POLYNOMIAL(hyperbolic_tangent_fit, kHyperbolicTangentFit)

/// Above this, x^2 + 1 and x^2 - 1 round to x^2.
const Number kLargeArea = 1e9;

/// (e^a + weight * e^-a) / 2 for a >= 0, which may be finite where e^a is not.
Number mean_of_exponentials(Number a, Number weight) {
  const ExpArgument argument = exp_argument(a);
  const Number larger = exp_by_series(argument.n - 1, argument.rest);
  return a > 40 ? larger : larger + weight * 0.25 / larger;
}

Number hyperbolic_cosine(Number x) {
  return x == 0 ? Number(1) : mean_of_exponentials(abs(x), Number(1));
}

Number hyperbolic_sine(Number x) {
  const Number a = abs(x);
  const Number near = fma(a * a * a, hyperbolic_sine_fit(a * a), a);
  return copy_sign(a >= 1 ? mean_of_exponentials(a, Number(-1)) : near, x);
}

Number hyperbolic_tangent(Number x) {
  const Number a = abs(x);
  const Number near = fma(a * a * a, hyperbolic_tangent_fit(a * a), a);
  const Number far = 1 - 2 / (exponential(2 * min(a, Number(20))) + 1);
  return copy_sign(a >= 1 ? far : near, x);
}

Number area_sine(Number x) {
  const Number a = abs(x);
  const bool large = a > kLargeArea;
  const Number excess = large ? a - 1 : a + a * a / (1 + square_root(a * a + 1));
  return copy_sign(log_one_plus(excess) + (large ? kLn2 : Number(0)), x);
}

Number area_cosine(Number x) {
  precise const Number above = x - 1;
  const bool large = x > kLargeArea;
  const Number excess = large ? above : above + square_root(above * (above + 2));
  return x < 1 ? kNan : log_one_plus(excess) + (large ? kLn2 : Number(0));
}

Number area_tangent(Number x) {
  const Number a = abs(x);
  return a > 1 ? kNan : copy_sign(0.5 * log_one_plus(divide(2 * a, 1 - a)), x);
}

#endif
