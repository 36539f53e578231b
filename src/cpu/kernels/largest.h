#pragma once

#include <cstdint>

#include "strew/dtype.h"

namespace strew::cpu {

/// The largest of dense integers, each widened to int64 and then read as unsigned.
uint64_t largest_of(const void* integers, int64_t count, DType dtype);

}  // namespace strew::cpu
