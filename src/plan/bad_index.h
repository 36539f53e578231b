// GPU kernels include this file too, or repeat its layout.
#pragma once

#include "core/element.h"

namespace strew {

/// A device's first bad index, in host memory that the device can write.
struct BadIndex {
  static constexpr u32 kEmpty = 0;
  static constexpr u32 kClaimed = 1;
  static constexpr u32 kWritten = 2;

  u32 state;
  i32 dim;
  const char* op;
  i64 index;
  i64 position;
  i64 bound;
};

}  // namespace strew
