// Polynomials. Their coefficients are weighted least-squares fits at Chebyshev nodes, and a comment
// gives the relative error of each fit in float32 and in float64, before rounding.
#ifndef STREW_FUNCTIONS_POLYNOMIAL
#define STREW_FUNCTIONS_POLYNOMIAL

#include "math/kernels/functions/representation.glsl"

/// Defines `Number name(Number x)` from a constant array that starts with the constant term.
#define POLYNOMIAL(name, coefficients)                              \
  Number name(Number x) {                                           \
    Number sum = coefficients[coefficients.length() - 1];           \
    UNROLLED for (int k = coefficients.length() - 2; k >= 0; --k) { \
      sum = fma(sum, x, coefficients[k]);                           \
    }                                                               \
    return sum;                                                     \
  }

#endif
