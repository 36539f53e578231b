// Concatenation and padding, one element at a time.
#pragma once

#include "check/reference/array.h"
#include "strew/join.h"

namespace strew::check::reference {

/// There is at least one part, and no rank is 0.
Array concatenate(DType dtype, const std::vector<Array>& parts, int dim);

/// The position in an array of `shape` that each element of its padding repeats, or -1 for a
/// constant. Nothing if the mode does not reach so far.
std::optional<Array> padded_positions(const Shape& padded, const Shape& shape, const Shape& before,
                                      PadMode mode);
Array pad(const Array& x, const Array& positions, Number value);

}  // namespace strew::check::reference
