// Each operator as a plain loop over coordinates, in at least float64.
#pragma once

#include "check/reference/array.h"
#include "strew/ops.h"

namespace strew::check::reference {

/// One step of a reduction. Integers wrap, and floats are not rounded.
Number combine(Number a, Number b, Reduce reduce, DType dtype);

/// An index that lies outside the table reads as zero, and writes nothing.
Array gather(const Array& x, int dim, const Array& index);
Array scatter(Array out, int dim, const Array& index, const Array& src, ScatterOptions options);

/// For a scatter. Allows the signs of zeros, which depend on the order, and the second rounding of
/// a mean.
Difference judge(const Array& actual, const Array& expected, Reduce reduce);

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
Difference judge(const Array& actual, const Approximation& exact);

Approximation softmax(const Array& x, int dim, bool log);
Approximation softmax_backward(const Array& grad, const Array& y, int dim, bool log);

/// Calls `dense(part of a, part of b)` on each group's part of each line along `dim`. An entry
/// whose `index` is padding gets `blank`.
Approximation by_group(const Array& a, const Array& b, int dim, const Array& index, Real blank,
                       const std::function<Approximation(const Array&, const Array&)>& dense);

}  // namespace strew::check::reference
