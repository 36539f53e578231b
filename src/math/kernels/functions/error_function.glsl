// The error function, its complement and its inverse.
#ifndef STREW_FUNCTIONS_ERROR_FUNCTION
#define STREW_FUNCTIONS_ERROR_FUNCTION

#include "math/kernels/functions/logarithm.glsl"
#include "math/kernels/functions/polynomial.glsl"
#include "math/kernels/functions/root.glsl"

// erf rounds to 1 from kErfMost up, and erfc to 0 from kErfcMost up.
#ifdef STREW_FLOAT64
const double kErfMost = 6;
const double kErfcMost = 27.3125;
#else
const float kErfMost = 4;
const float kErfcMost = 10.1875;
#endif

// erf x = x + x * erf_near_fit(x^2), for |x| up to 1. Errors: 1e-9 and 7e-18.
#ifdef STREW_FLOAT64
const double kErfNearFit[] = {
    0.12837916709551256lf,     -0.37612638903183515lf,    0.1128379167094405lf,
    -0.026866170643090832lf,   0.005223977605955977lf,    -0.0008548325921832884lf,
    0.00012055293361789941lf,  -1.4924708324571507e-05lf, 1.6447084274239356e-06lf,
    -1.6205964194101388e-07lf, 1.3709519207384055e-08lf,  -7.77682913736281e-10lf};
#else
const float kErfNearFit[] = {0.12837917,  -0.37612626,   0.112835824, -0.026853692,
                             0.005188099, -0.0008008189, 7.847259e-05};
#endif
POLYNOMIAL(erf_near_fit, kErfNearFit)

// erf x = 1 - e^erf_far_fit(x - 1), from 1 to kErfMost. Errors: 2e-8 and 1e-16.
#ifdef STREW_FLOAT64
const double kErfFarFit[] = {
    -1.849605509933249lf,     -2.6389675142345497lf,    -0.8431072563711174lf,
    -0.041561097793460046lf,  0.010033822843495835lf,   -0.0019778873610238686lf,
    0.00023726382587352707lf, 2.643126194876376e-05lf,  -2.7441114175725125e-05lf,
    9.982302531185173e-06lf,  -2.421279512361594e-06lf, 4.007476290682667e-07lf,
    -3.809244437142797e-08lf, 2.328561029941477e-10lf,  3.7896734245059657e-10lf,
    -3.041307792980668e-11lf};
#else
const float kErfFarFit[] = {-1.8496056,  -2.6389577,  -0.8432379,
                            -0.04098497, 0.008970936, -0.0011270408};
#endif
POLYNOMIAL(erf_far_fit, kErfFarFit)

// erfc x = e^-x^2 * erfc_fit(1/2 - 2 / (x + 2)) / (x + 1/2), from 1/2 to kErfcMost. Errors: 2e-8
// and 2e-16.
#ifdef STREW_FLOAT64
const double kErfcFit[] = {0.6384891907762643lf,    -0.09276382658574069lf, -0.33206079523051313lf,
                           0.6562051201306273lf,    -0.43376000795246955lf, -0.12854424076476698lf,
                           0.27912492534710676lf,   0.08136564871331324lf,  -0.18647222081475712lf,
                           -0.11630924090046975lf,  0.10565937934943342lf,  0.15461111725132806lf,
                           -0.003030788525290503lf, -0.14834908334018576lf, -0.11211103781139739lf,
                           0.05303594456011534lf,   0.19144346981114055lf,  0.13481731464536525lf,
                           -0.2269805128919211lf,   -0.26226303725141237lf, 0.27593558745591984lf};
#else
const float kErfcFit[] = {0.6384892,   -0.09276358, -0.33206013, 0.65617007, -0.43378016,
                          -0.12718275, 0.27876574,  0.06091653,  -0.17156143};
#endif
POLYNOMIAL(erfc_fit, kErfcFit)

// With w = -ln(1 - x^2), erfinv x = x * erfinv_near_fit(w - 2), for w up to 5. Errors: 6e-9 and
// 4e-17.
#ifdef STREW_FLOAT64
const double kErfinvNearFit[] = {
    1.3772152115148184lf,      0.24976806887075123lf,     -0.001968143541780881lf,
    -0.0016921483697763542lf,  0.00021593778927689357lf,  7.5815503952204405e-06lf,
    -4.874470696305453e-06lf,  3.169428511442811e-07lf,   6.906215072754168e-08lf,
    -1.2896013412205248e-08lf, -2.5633482764220246e-10lf, 2.939004837681833e-10lf,
    -2.122942594852522e-11lf,  -4.324363329798226e-12lf,  8.430975627125675e-13lf,
    1.5760310271731064e-14lf,  -1.9120734283833427e-14lf, 1.4462915653545663e-15lf,
    2.1950347795478108e-16lf,  -4.562180065717177e-17lf,  2.4361082895637806e-18lf};
#else
const float kErfinvNearFit[] = {1.3772153,     0.2497681,     -0.0019681067, -0.0016922201,
                                0.00021588028, 7.6413435e-06, -4.845289e-06, 2.9473506e-07,
                                6.350116e-08,  -8.941414e-09};
#endif
POLYNOMIAL(erfinv_near_fit, kErfinvNearFit)

// Beyond that, erfinv x = x * erfinv_far_fit(sqrt(w) - 3.5). Errors: 6e-9 and 4e-17.
#ifdef STREW_FLOAT64
const double kErfinvFarFit[] = {
    3.3354857170835537lf,      1.0073688127440574lf,      0.003276866219097848lf,
    -0.0020631750878256296lf,  0.0010934563838825148lf,   -0.0006798558550454221lf,
    0.0004307712289374666lf,   -0.00022508930150268267lf, 7.842384162049695e-05lf,
    -5.482006002910895e-06lf,  -1.33856351941856e-05lf,   9.409729758189337e-06lf,
    -2.8669497988210752e-06lf, -1.4950468870304968e-07lf, 5.775243629799916e-07lf,
    -2.6947329982813643e-07lf, 4.360322956334096e-08lf,   1.8644342512810354e-08lf,
    -1.524550585297254e-08lf,  4.884103885991077e-09lf,   -3.324451029232531e-10lf,
    -5.067451207714881e-10lf,  2.9601221585205056e-10lf,  -7.445800685256846e-11lf,
    -1.8865806891552613e-12lf, 8.494024534744564e-12lf,   -3.1932537105759323e-12lf,
    6.239713249080659e-13lf,   -6.634742613917172e-14lf,  3.0490113183038516e-15lf};
#else
const float kErfinvFarFit[] = {3.3354857,     1.0073686,     0.0032765875,  -0.0020565223,
                               0.0011027965,  -0.0007202959, 0.00035002702, -0.00018472859,
                               0.00026821546, 0.00013097705};
#endif
POLYNOMIAL(erfinv_far_fit, kErfinvFarFit)

Number erf_near_zero(Number x) { return fma(x, erf_near_fit(x * x), x); }

Number error_function(Number x) {
  const Number a = abs(x);
  const Number near = erf_near_zero(a);
  const Number far = 1 - exponential(erf_far_fit(min(a, kErfMost) - 1));
  return copy_sign(a >= 1 ? far : near, x);
}

Number error_complement(Number x) {
  const Number a = min(abs(x), kErfcMost);
  // Rounding a^2 would cost a^2 ulp, so it is kept in two parts.
  const Number high = upper_half(a);
  const ExpArgument argument = exp_argument(-high * high);
  precise const Number rest = argument.rest - (a - high) * (a + high);
  const Number factor = divide(erfc_fit(0.5 - 2 / (a + 2)), a + 0.5);
  const Number tail = times_power_of_two(fma(factor, exp_series(rest), factor), argument.n);
  return abs(x) >= 0.5 ? (x < 0 ? 2 - tail : tail) : 1 - erf_near_zero(x);
}

Number inverse_error_function(Number x) {
  precise const Number gap = (1 - x) * (1 + x);
  const Number w = -log_e(gap);
  const Number ratio = w < 5 ? erfinv_near_fit(w - 2) : erfinv_far_fit(square_root(w) - 3.5);
  return x * (gap == 0 ? kInf : ratio);
}

#endif
