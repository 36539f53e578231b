// What the parts of a lane leave for a later launch.
#pragma once

#include "math/families.h"
#include "math/kernels/reduce.h"

namespace strew::math {

/// As `State` in fold.glsl: the values, and then any tallies in the same layout.
class States {
 public:
  States(Fold fold, DType type, int64_t count, Queue& queue)
      : dtype_(bits_dtype(size_of(wide_dtype(type)) * (is_pair(fold) ? 2 : 1))),
        bytes_(round_up(count * size_of(dtype_), kWidestWord)),
        scratch_(queue.scratch(bytes_ * (has_tally(fold) ? 2 : 1))) {}

  Operand first() const { return {scratch_.data(), dtype_}; }
  int64_t tally_distance() const { return bytes_; }

 private:
  static bool is_pair(Fold fold) { return fold == Fold::Moments || fold == Fold::GradientSums; }
  static bool has_tally(Fold fold) {
    return fold == Fold::Moments || fold == Fold::LeastAt || fold == Fold::GreatestAt;
  }

  DType dtype_;
  int64_t bytes_;
  Scratch scratch_;
};

}  // namespace strew::math
