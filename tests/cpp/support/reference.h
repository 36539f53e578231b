// Each operator as a plain loop over coordinates, in at least float64.
#pragma once

#include "strew/ops.h"
#include "support/array.h"

namespace strew::test::reference {

Array gather(const Array& x, int dim, const Array& index);
Array scatter(Array out, int dim, const Array& index, const Array& src, ScatterOptions options);

/// Whether a scatter's results are right, but for the signs of zeros, which depend on the order,
/// and the second rounding of a mean.
testing::AssertionResult agree(const Array& actual, const Array& expected, Reduce reduce);

/// Whether the library defines `reduce` for `dtype`.
bool is_defined(Reduce reduce, DType dtype);

/// The list `index` laid along `dim` and repeated to `shape`, which turns index_select into gather
/// and index_add into scatter.
Array spread(Array index, int dim, const Shape& shape);

struct Approximation {
  Array values;
  /// What a result's rounding errors are relative to: the sizes of the terms that make it.
  std::vector<Real> scales;
};

/// Allows one rounding to the dtype, after a few errors in the dtype of the arithmetic.
testing::AssertionResult agree(const Array& actual, const Approximation& exact);

Approximation softmax(const Array& x, int dim, bool log);
Approximation softmax_backward(const Array& grad, const Array& y, int dim, bool log);

}  // namespace strew::test::reference
