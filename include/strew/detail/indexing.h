// The forms of indexing.h that a host needs. They are exported, but may change in any release.
#pragma once

#include <functional>

#include "strew/indexing.h"

namespace strew::detail {

struct Subscripts {
  /// A string literal, for errors.
  const char* op;
  Indices indices;
  /// Whether the one index counts through all the elements, in row-major order.
  bool is_flat = false;
};

/// What subscripts select from an array.
struct STREW_API Selection {
  /// Throws `ShapeError` if they do not suit it.
  Selection(const Subscripts& subscripts, const Layout& array);

  /// Whether dimension `d` is one of those that the indices broadcast to.
  bool is_indexed(int d) const { return d >= first && d < first + entries.rank(); }

  /// With the array's strides, and zero along the indices.
  Layout layout;
  /// The shape that the indices broadcast to, row-major.
  Layout entries;
  /// Where that starts in the layout.
  int first = 0;
};

STREW_API void take(const View& out, const ConstView& x, const Subscripts& subscripts,
                    const Stream& stream);
/// `number` is the source if `src` is null.
STREW_API void put(const View& out, const Subscripts& subscripts, const ConstView* src,
                   const Scalar& number, const ScatterOptions& options, const Stream& stream);

/// Gives a result its memory, once its length is known.
using AllocateResult = std::function<View(int64_t length)>;

STREW_API void nonzero(const ConstView& x, const AllocateResult& allocate, const Stream& stream);
STREW_API void masked_select(const ConstView& x, const ConstView& mask,
                             const AllocateResult& allocate, const Stream& stream);
/// Waits for the stream once, unless it is given the `length`.
STREW_API void repeat_interleave(const ConstView& repeats, std::optional<int64_t> length,
                                 const AllocateResult& allocate, const Stream& stream);

}  // namespace strew::detail
