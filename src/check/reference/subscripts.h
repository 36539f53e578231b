// Subscripts and masks, as lists of row-major positions.
#pragma once

#include "check/reference/operators.h"

namespace strew::check::reference {

using Subscripts = std::vector<std::optional<Array>>;

/// The position in an array of `shape` of each element that the subscripts select, or -1 where an
/// index is bad. Nothing if they do not suit that shape.
std::optional<Array> positions(const Shape& shape, const Subscripts& subscripts);
/// Of the elements that are not zero, as a list.
Array positions(const Array& mask);

/// Nothing if they do not broadcast.
std::optional<Shape> broadcast(Shape a, Shape b);

Array take(const Array& x, const Array& positions);
/// `src` broadcasts to the positions.
Array put(const Array& out, const Array& positions, const Array& src, ScatterOptions options = {});
Array nonzero(const Array& x);

}  // namespace strew::check::reference
