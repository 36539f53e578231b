// NumPy's broadcasting: shapes line up at their last dimensions, and an extent of 1 repeats.
#pragma once

#include "strew/layout.h"

namespace strew {

/// A shape or its strides, as they are being worked out.
struct Extents : detail::InlineVector<int64_t, kMaxRank> {
  Extents() = default;
  explicit Extents(Ints list) {
    for (const int64_t item : list) push_back(item);
  }

  Ints ints() const { return {begin(), end()}; }
};

/// Grows `shape` so that `other` broadcasts to it too. False if no shape suits both.
inline bool broadcast_into(Extents& shape, Ints other) {
  while (shape.size() < std::ssize(other)) shape.insert(0, 1);
  int64_t* extent = shape.end() - other.size();
  for (const int64_t given : other) {
    if (*extent == 1) *extent = given;
    if (given != *extent++ && given != 1) return false;
  }
  return true;
}

/// The stride of `layout` along dimension `d` of a shape of rank `rank` that it broadcasts to.
inline int64_t broadcast_stride(const Layout& layout, int d, int rank) {
  const int own = d - rank + layout.rank();
  return own >= 0 && layout.size(own) > 1 ? layout.stride(own) : 0;
}

}  // namespace strew
