// Cutting a long list into stretches that are summed apart. The cut follows from the length alone,
// so a sum of floats does not depend on the number of threads.
#pragma once

#include "core/arithmetic.h"

namespace strew {

/// Few enough that each stretch can add up the sums of all the earlier ones itself.
inline constexpr int64_t kMostStretches = 1024;

/// The steps in each stretch but the last.
inline int64_t stretch_of(int64_t steps) {
  constexpr int64_t kShortest = 2048;
  return round_up(ceil_div(steps, kMostStretches), kShortest);
}

inline int64_t stretches_in(int64_t steps) { return ceil_div(steps, stretch_of(steps)); }

}  // namespace strew
