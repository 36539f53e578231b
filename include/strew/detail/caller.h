#pragma once

#include <cstdint>

#include "strew/detail/export.h"

namespace strew::detail {

/// Who is told of a bad index that a GPU meets in a call.
struct Caller {
  /// What `this_thread` gave on some thread, or 0 for the thread that makes the call.
  uint64_t thread = 0;
  /// Whether a call that follows an index waits for its own error, unless its stream is capturing.
  bool waits = false;
  /// A string literal that the error names in place of the library's operator.
  const char* op = nullptr;
};

/// A number that no other thread has had.
STREW_API uint64_t this_thread();

}  // namespace strew::detail
