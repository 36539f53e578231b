// Rounding to whole numbers. A zero keeps the sign of the argument.
#ifndef STREW_FUNCTIONS_ROUNDING
#define STREW_FUNCTIONS_ROUNDING

#include "math/kernels/functions/representation.glsl"

Number whole_or_itself(Number whole, Number x) {
  return abs(x) < kAllWhole ? copy_sign(whole, x) : x;
}

Number round_down(Number x) { return whole_or_itself(floor(x), x); }
Number round_up(Number x) { return whole_or_itself(ceil(x), x); }

/// The trunc of lavapipe 22.3 can leave a float64 above 2^24 as it is.
Number round_to_zero(Number x) { return whole_or_itself(floor(abs(x)), x); }

/// The addition does the rounding, since lavapipe 22.3's roundEven gets a float64 tie wrong.
Number round_even(Number x) {
  precise const Number whole = (abs(x) + kAllWhole) - kAllWhole;
  return whole_or_itself(whole, x);
}

#endif
