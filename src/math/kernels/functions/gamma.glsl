// The logarithm of the gamma function, and its derivative. For a negative argument each is a
// difference, so near its zeros there the error is small only beside the two terms.
#ifndef STREW_FUNCTIONS_GAMMA
#define STREW_FUNCTIONS_GAMMA

#include "math/kernels/functions/logarithm.glsl"
#include "math/kernels/functions/trigonometric.glsl"

/// Nearer to zero, sin(pi x) / pi and tan(pi x) / pi are x, and computing them could underflow.
const Number kNearPole = 1e-20;

// The positive zero of digamma, in two parts.
const Number kDigammaZeroHigh = Number(1.46163213253021240234375lf);
const Number kDigammaZeroLow = Number(1.2438149938918909542e-8lf);

// ln gamma(x) = (x - 1) (x - 2) * log_gamma_near_fit(x - 2.5), from 1 to 4. Errors: 1e-8 and 2e-16.
#ifdef STREW_FLOAT64
const double kLogGammaNearFit[] = {
    0.37957716063055885lf,     -0.07466357415450023lf,    0.019905154304743544lf,
    -0.006018768526976113lf,   0.001949057488922028lf,    -0.0006586397079731974lf,
    0.00022905363803165553lf,  -8.130227709256817e-05lf,  2.9299276470204527e-05lf,
    -1.068239365973371e-05lf,  3.930638280469599e-06lf,   -1.4568073686202668e-06lf,
    5.433205569129429e-07lf,   -2.0424354240223225e-07lf, 7.690636140071719e-08lf,
    -2.8107097234160868e-08lf, 1.0644751398555209e-08lf,  -5.197265838872107e-09lf,
    1.9927227208913308e-09lf,  2.419251108837007e-10lf,   -1.0046584470303211e-10lf,
    -5.980929041061433e-10lf,  2.33658784793391e-10lf,    2.0067338251626326e-10lf,
    -7.86487817107121e-11lf,   -6.258608180785476e-11lf,  2.4477997501411196e-11lf,
    1.0290312097704647e-11lf,  -4.024497712466656e-12lf,  -9.477326000755591e-13lf,
    3.7012391476307374e-13lf};
#else
const float kLogGammaNearFit[] = {0.37957716,     -0.07466361,    0.019905165,   -0.0060182433,
                                  0.001948862,    -0.0006611047,  0.00022998227, -7.628611e-05,
                                  2.7399305e-05,  -1.5787658e-05, 5.869963e-06,  1.1926942e-06,
                                  -4.6470424e-07, -8.2267803e-07, 3.1229362e-07};
#endif
POLYNOMIAL(log_gamma_near_fit, kLogGammaNearFit)

// ln gamma(x) = (x - 1/2) (ln x - 1) + ln(2 pi / e) / 2 + log_gamma_far_fit(1 / x^2) / x, from 4
// up. Errors: 1e-8 and 8e-17.
#ifdef STREW_FLOAT64
const double kLogGammaFarFit[] = {0.08333333333316198lf,   -0.002777777719084227lf,
                                  0.0007936435068478007lf, -0.0005947875780535517lf,
                                  0.0008261152520104857lf, -0.0015980822052245294lf,
                                  0.002512147277659034lf};
#else
const float kLogGammaFarFit[] = {0.08333177, -0.002706325};
#endif
POLYNOMIAL(log_gamma_far_fit, kLogGammaFarFit)

// digamma(x) = (x - zero) * digamma_near_fit(x - 2.5) / x, from 1 to 4. Errors: 2e-8 and 3e-16.
#ifdef STREW_FLOAT64
const double kDigammaNearFit[] = {
    1.6929372313432676lf,      0.22738935764279206lf,     -0.03109366872084637lf,
    0.006053487252294051lf,    -0.0013663389048493841lf,  0.0003338863131143715lf,
    -8.560221455435853e-05lf,  2.263992949302846e-05lf,   -6.115270806216796e-06lf,
    1.6763479161605296e-06lf,  -4.644014227682021e-07lf,  1.2957546799354076e-07lf,
    -3.6357652435209004e-08lf, 1.0325109059789653e-08lf,  -2.9357426127678087e-09lf,
    7.748296513666452e-10lf,   -2.1171815203558504e-10lf, 8.880716624160756e-11lf,
    -2.8037604325957135e-11lf, -9.50072183875804e-13lf,   7.854913975585783e-13lf,
    1.3682234290293621e-12lf,  -4.3195450842698793e-13lf};
#else
const float kDigammaNearFit[] = {1.6929373,      0.2273895,     -0.031093912,  0.0060522426,
                                 -0.0013652659,  0.00033687626, -8.734284e-05, 1.9767978e-05,
                                 -4.8503493e-06, 2.8203071e-06, -8.674118e-07};
#endif
POLYNOMIAL(digamma_near_fit, kDigammaNearFit)

// digamma(x) = ln x - 1 / (2 x) + digamma_far_fit(1 / x^2) / x^2, from 4 up. Errors: 2e-8 and
// 3e-17.
#ifdef STREW_FLOAT64
const double kDigammaFarFit[] = {-0.08333333333317754lf,  0.008333333260632209lf,
                                 -0.003968241775534135lf, 0.004165640883835423lf,
                                 -0.007526220915541354lf, 0.01962695536341986lf,
                                 -0.05582319166977627lf,  0.10410696472106414lf};
#else
const float kDigammaFarFit[] = {-0.08332632, 0.007993841};
#endif
POLYNOMIAL(digamma_far_fit, kDigammaFarFit)

/// ln gamma(a) from 1 up, and ln gamma(a + 1) below.
Number shifted_log_gamma(Number a) {
  precise Number result;
  if (a >= 4) {
    const Number inverse = quotient_of(Number(1), a);
    const Number small =
        fma(inverse, log_gamma_far_fit(inverse * inverse), Number(0.41893853320467274178lf));
    result = fma(a - 0.5, log_e(a) - 1, small);
  } else {
    const Number t = a < 1 ? a : a - 1;
    result = t * (t - 1) * log_gamma_near_fit(t - 1.5);
  }
  return result;
}

Number log_gamma(Number x) {
  const Number a = abs(x);
  // The result is ln gamma or its reflection, less the logarithm of this.
  Number divisor = a < 1 ? a : Number(1);
  if (x < -kNearPole) divisor = abs(sine_of_pi_times(a)) * (a < 1 ? 1 / kPi : a * (1 / kPi));
  const Number result = flip_sign(shifted_log_gamma(a), x) - log_e(divisor);
  return isinf(x) || divisor == 0 ? kInf : (x == 1 || x == 2 ? Number(0) : result);
}

/// As in PyTorch, a zero gives the infinity of the other sign, and a negative whole number NaN.
Number digamma(Number x) {
  const Number a = abs(x);
  // Below 1, the recurrence and the reflection both start from digamma(a + 1).
  const Number shift = x < 1 ? Number(1) : Number(0);
  const Number z = a + shift;
  const Number inverse = quotient_of(Number(1), z);
  Number result;
  if (z >= 4) {
    result = log_e(z) + inverse * fma(inverse, digamma_far_fit(inverse * inverse), Number(-0.5));
  } else {
    precise const Number past_zero = (a + (shift - kDigammaZeroHigh)) - kDigammaZeroLow;
    result = past_zero * digamma_near_fit(z - 2.5) * inverse;
  }
  const Number pole = x < -kNearPole ? tangent_of_angle(angle_of_pi_times(a)) * (1 / kPi) : -x;
  if (x < 1) result += quotient_of(Number(1), pole);
  return x < 0 && round_down(x) == x ? kNan : result;
}

#endif
