// Views of memory that does not exist, for choosing strategies with no GPU.
#pragma once

#include "plan/walk.h"
#include "support/array.h"

namespace strew::test {

/// Row-major, `offset` elements past an aligned address.
inline View imagined(DType dtype, const Shape& shape, int offset = 0) {
  return {Operand(nullptr, dtype).at((int64_t{1} << 40) + offset), dtype, Layout(shape)};
}

inline View imagined(DType dtype, const Shape& shape, const Shape& strides) {
  return {imagined(dtype, {}).data(), dtype, Layout(shape, strides)};
}

}  // namespace strew::test
