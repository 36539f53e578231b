// Reducing dense runs to one number.
#pragma once

#include <cstdint>

#include "strew/dtype.h"

namespace strew::cpu {

/// The dot product of two dense rows, summed in their wide dtype.
using Dot = double (*)(const void* a, const void* b, int64_t count);

/// For a floating dtype.
Dot dot_for(DType dtype);

/// The largest of dense integers, each widened to int64 and then read as unsigned.
uint64_t largest_of(const void* integers, int64_t count, DType dtype);

}  // namespace strew::cpu
