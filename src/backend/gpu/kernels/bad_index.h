#pragma once

#include "core/element.h"

namespace strew::kernels {

/// The states of a `BadIndex`, in order.
inline constexpr u32 kRecordEmpty = 0;
inline constexpr u32 kRecordClaimed = 1;
inline constexpr u32 kRecordWritten = 2;

/// The first bad index in a thread's calls, in host memory that the device can write.
struct BadIndex {
  u32 state;
  i32 dim;
  const char* op;
  i64 index;
  i64 position;
  i64 bound;
  /// Set by the host while it holds an error from here that the thread has yet to get.
  u64 is_owed;
};

}  // namespace strew::kernels
