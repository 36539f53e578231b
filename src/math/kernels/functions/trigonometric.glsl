// The sine, the cosine and the tangent. Vulkan bounds only the absolute error of its own, by 2^-11.
#ifndef STREW_FUNCTIONS_TRIGONOMETRIC
#define STREW_FUNCTIONS_TRIGONOMETRIC

#include "math/kernels/functions/angle.glsl"
#include "math/kernels/functions/division.glsl"
#include "math/kernels/functions/polynomial.glsl"

// sin x = x + x^3 * sine_fit(x^2), for |x| up to 0.79. Errors: 4e-9 and 4e-18.
#ifdef STREW_FLOAT64
const double kSineFit[] = {-0.16666666666666627lf,    0.008333333333321128lf,
                           -0.00019841269828813207lf, 2.7557313353841447e-06lf,
                           -2.5050705853623895e-08lf, 1.58937905890259e-10lf};
#else
const float kSineFit[] = {-0.16666654, 0.0083321165, -0.00019509615};
#endif
POLYNOMIAL(sine_fit, kSineFit)

// cos x = 1 + x^2 * cosine_fit(x^2), for |x| up to 0.79. Errors: 7e-11 and 7e-17.
#ifdef STREW_FLOAT64
const double kCosineFit[] = {-0.49999999999999345lf,    0.04166666666647188lf,
                             -0.0013888888869362584lf,  2.480157823199256e-05lf,
                             -2.7555177834838396e-07lf, 2.0626916576898194e-09lf};
#else
const float kCosineFit[] = {-0.5, 0.04166662, -0.0013886605, 2.43767e-05};
#endif
POLYNOMIAL(cosine_fit, kCosineFit)

Number sine_of_angle(Angle angle) {
  const Number square = angle.rest * angle.rest;
  const Number even = fma(angle.rest * square, sine_fit(square), angle.rest);
  const Number odd = fma(square, cosine_fit(square), Number(1));
  const Number result = (angle.quarters & 1) != 0 ? odd : even;
  return (angle.quarters & 2) != 0 ? -result : result;
}

Number tangent_of_angle(Angle angle) {
  return divide(sine_of_angle(angle), sine_of_angle(plus_quarter_turn(angle)));
}

Number sine(Number x) { return flip_sign(sine_of_angle(angle_of(abs(x))), x); }
Number cosine(Number x) { return sine_of_angle(plus_quarter_turn(angle_of(abs(x)))); }
Number tangent(Number x) { return flip_sign(tangent_of_angle(angle_of(abs(x))), x); }

/// At a whole `x`, a zero with the sign of `x`.
Number sine_of_pi_times(Number x) {
  const Number result = sine_of_angle(angle_of_pi_times(abs(x)));
  return flip_sign(result == 0 ? abs(result) : result, x);
}

#endif
