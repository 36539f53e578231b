/// @file
/// NumPy's and PyTorch's subscripts: x[i], x[b, i] and x[mask]. The rules at the top of ops.h hold,
/// except that an index here wraps: -1 is the last element.
#pragma once

#include <optional>
#include <span>

#include "strew/ops.h"

namespace strew {

/// The subscripts of an array's leading dimensions. Each is an index, or nothing for the whole
/// dimension, and there is at least one index.
///
/// The indices broadcast to one shape. In the shape of the selection it replaces their dimensions
/// if those are neighbours, and otherwise comes first.
using Indices = std::span<const std::optional<ConstView>>;

/// `out = x[indices]`.
STREW_API void take(const View& out, const ConstView& x, Indices indices,
                    const Stream& stream = {});

/// `out[indices] = src`, or the reduction that the options name, which may not skip padding. `src`
/// broadcasts to the selection, whose row-major order is that of the entries. If `src` or an index
/// overlaps `out`, it acts as if they were read first.
STREW_API void put(const View& out, Indices indices, const ConstView& src,
                   const ScatterOptions& options = {}, const Stream& stream = {});
STREW_API void put(const View& out, Indices indices, const Scalar& src,
                   const ScatterOptions& options = {}, const Stream& stream = {});

/// Writes 0 as often as `repeats[0]` says, then 1, and so on: the index that repeats each slice of
/// an array. Both are lists of int32 or int64, and `out` is dense. There are fewer than 2^30 of
/// each. It never waits: a negative repeat, or a sum that is not the length of `out`, is a bad
/// index.
STREW_API void repeat_interleave(const View& out, const ConstView& repeats,
                                 const Stream& stream = {});

/// The coordinates of the elements that are not zero, in row-major order: int64 of shape
/// [count, rank], with each column dense. Waits for the stream once.
STREW_API Tensor nonzero(const ConstView& x, const Stream& stream = {});

/// The elements of `x` where the bool `mask` is true, as a list in row-major order. The two
/// broadcast to one shape. Waits for the stream once.
STREW_API Tensor masked_select(const ConstView& x, const ConstView& mask,
                               const Stream& stream = {});

/// The reverse: gives the elements of `out` where `mask`, which broadcasts to it, is true the first
/// values of the list `src`. It never waits: a list that is too short is a bad index.
STREW_API void masked_scatter(const View& out, const ConstView& mask, const ConstView& src,
                              const Stream& stream = {});

/// `fill`, but only where `mask`, which broadcasts to `x` and may be `x` itself, is true.
STREW_API void masked_fill(const View& x, const ConstView& mask, const Scalar& value,
                           const Stream& stream = {});
STREW_API void masked_fill(const View& x, const ConstView& mask, const ConstView& value,
                           const Stream& stream = {});

}  // namespace strew
