// The inverse trigonometric functions, all by way of the angle of a point.
#ifndef STREW_FUNCTIONS_INVERSE_TRIGONOMETRIC
#define STREW_FUNCTIONS_INVERSE_TRIGONOMETRIC

#include "math/kernels/functions/angle.glsl"
#include "math/kernels/functions/polynomial.glsl"
#include "math/kernels/functions/root.glsl"

// atan x = x + x^3 * arc_tangent_fit(x^2), for |x| up to 1. Errors: 2e-8 and 2e-16.
#ifdef STREW_FLOAT64
const double kArcTangentFit[] = {
    -0.33333333333323645lf,  0.1999999999858928lf,      -0.14285714212604583lf,
    0.11111109163731224lf,   -0.09090877702525714lf,    0.07691971711488049lf,
    -0.0666413167786865lf,   0.0586830682595711lf,      -0.05204284724177929lf,
    0.045710120507546026lf,  -0.03860290697717506lf,    0.03003279905634186lf,
    -0.020447258340280137lf, 0.011522580199744541lf,    -0.005053344467876155lf,
    0.0015945715339463454lf, -0.00031908651263910125lf, 3.0227905188680607e-05lf};
#else
const float kArcTangentFit[] = {-0.33333126, 0.19993146, -0.14205897, 0.10645598,
                                -0.07508683, 0.04269874, -0.01605327, 0.0028423243};
#endif
POLYNOMIAL(arc_tangent_fit, kArcTangentFit)

Number arc_tangent2(Number y, Number x) {
  const bool steep = abs(y) > abs(x);
  Number slope = abs(divide(steep ? x : y, steep ? y : x));
  if (is_flushed(x) && is_flushed(y)) slope = 0;
  if (isinf(x) && isinf(y)) slope = 1;
  const Number angle = fma(slope * slope * slope, arc_tangent_fit(slope * slope), slope);
  const Number axis = steep ? kPi / 2 : (is_negative(x) ? kPi : Number(0));
  return copy_sign(steep == is_negative(x) ? axis + angle : axis - angle, y);
}

/// The square root of 1 - x^2, without cancellation near 1.
Number other_leg(Number x) {
  const Number a = abs(x);
  precise const Number square = a < 0.5 ? 1 - a * a : 2 * (1 - a) - (1 - a) * (1 - a);
  return square_root(square);
}

Number arc_tangent(Number x) { return arc_tangent2(x, Number(1)); }
Number arc_sine(Number x) { return arc_tangent2(x, other_leg(x)); }
Number arc_cosine(Number x) { return arc_tangent2(other_leg(x), x); }

#endif
