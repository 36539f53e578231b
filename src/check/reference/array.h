#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "check/reference/numbers.h"
#include "strew/layout.h"

namespace strew::check {

using Shape = std::vector<int64_t>;

inline Shape shape_of(const Layout& x) { return {x.shape().begin(), x.shape().end()}; }

/// A tensor's values in row-major order, each one exact in its dtype.
struct Array {
  DType dtype;
  Shape shape;
  std::vector<Number> values;

  /// `value(i)` for each position i, cast.
  static Array of(DType dtype, const Shape& shape, const std::function<Number(int64_t)>& value);
  static Array list(DType dtype, const std::vector<Number>& values);
  static Array full(DType dtype, const Shape& shape, Number value);

  int64_t count() const { return std::ssize(values); }
  /// Dimensions of size 1, and missing leading ones, broadcast.
  int64_t position(const Shape& coordinates) const;
  Number at(const Shape& coordinates) const { return values[position(coordinates)]; }

  Array to(DType other) const;
  Array expand(const Shape& larger) const;
  Array conj() const;
};

/// Calls `visit(coordinates, position)` on each element of `shape`, in row-major order.
void for_each_element(const Shape& shape, const std::function<void(const Shape&, int64_t)>& visit);

/// How a result is wrong, in words, or nothing if it is right.
using Difference = std::optional<std::string>;

/// Each value must be the expected one, down to the sign of zero, or lie within any
/// `allowance(position)` of it. Any NaN equals any other.
Difference compare(const Array& actual, const Array& expected,
                   const std::function<Real(int64_t)>& allowance = nullptr);

}  // namespace strew::check
