// The padded dimensions of a pad's gradient. GPU kernels include this file too.
#pragma once

#include "core/element.h"

namespace strew {

inline constexpr int kPaddedAxes = 3;
/// The counter that holds an element's coordinates along them, each in bits of its own.
inline constexpr int kCoordinates = 2;

struct PaddedAxis {
  /// In the gradient of the padded array.
  i64 stride;
  /// Before and after padding.
  i32 extent;
  i32 padded;
  i32 before;
  /// Where its coordinate lies in the counter.
  i32 shift;
  i32 mask;
  /// The coordinates from `plain` up to `plain_end` are neither repeated nor cropped.
  i32 plain;
  i32 plain_end;
  i32 reflects;
};

}  // namespace strew
