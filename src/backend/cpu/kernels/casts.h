// Converting dense runs from one dtype to another.
#pragma once

#include <cstdint>

#include "strew/dtype.h"

namespace strew::cpu {

/// The runs are disjoint, or identical and of one dtype.
using Cast = void (*)(void* dst, const void* src, int64_t count);

/// A conversion in one step or two. Narrow types go through a wide one, which halves the number of
/// loops to compile.
struct Casts {
  /// Null if `last` is enough.
  Cast first;
  Cast last;
};

Casts casts_for(DType to, DType from, bool conjugate);

}  // namespace strew::cpu
