#pragma once

#include <cstdint>

#include "strew/dtype.h"

namespace strew::cpu {

/// The dot product of two dense rows, summed in their wide dtype.
using Dot = double (*)(const void* a, const void* b, int64_t count);

/// For a floating dtype.
Dot dot_for(DType dtype);

}  // namespace strew::cpu
