// Kernels that read a mask of bytes. None branches on an element, which would be mispredicted.
#pragma once

#include "backend/cpu/kernels/view2d.h"
#include "core/dtypes.h"

namespace strew::cpu {

int64_t count_true(const View2d& mask, Shape2d shape);

/// Lists `column * step + row * pitch` for each true element, and returns how many there are.
/// `found` needs room for the whole shape.
int64_t find_true(int64_t* found, const View2d& mask, Shape2d shape, int64_t step, int64_t pitch);

/// Sets the true elements of `x`, which have `size` bytes. It writes no other.
void fill_true(const View2d& x, const View2d& mask, Shape2d shape, int size, const Value& value);

}  // namespace strew::cpu
