// The arithmetic of a histogram, for every backend.
//
// GPU kernels include this file too, so it uses no standard header.
#pragma once

#include "core/element.h"

namespace strew {

/// The bin of `x`, or `bins` if it has none. These are PyTorch's steps, which decide on which side
/// of an edge a value falls.
template <typename F>
i32 bucket_of(F x, F low, F high, i32 bins) {
  const auto last = static_cast<F>(bins - 1);
  const F place = (x - low) * static_cast<F>(bins) / (high - low);
  const F inside = place < last ? place : last;
  const F from_low = x >= low ? inside : static_cast<F>(bins);
  return static_cast<i32>(x <= high ? from_low : static_cast<F>(bins));
}

}  // namespace strew
