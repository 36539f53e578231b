// Views that hold the conjugates of their values.
#pragma once

#include "ops/backends.h"
#include "profile/plans.h"

namespace strew {

/// Whether reading `from` and writing `to` changes the sign of imaginary parts.
inline bool conjugates(const ConstView& to, const ConstView& from) {
  return is_complex(to.dtype()) && is_complex(from.dtype()) &&
         to.is_conjugate() != from.is_conjugate();
}

/// Finishes an operator that has moved or summed the stored elements of `from` into `out`.
inline void match_conjugation(const View& out, const ConstView& from, const Stream& stream) {
  if (!conjugates(out, from)) return;
  operators_of(stream).copy(profile::noted(plan_copy(walk_of(out, out), true)), stream);
}

}  // namespace strew
