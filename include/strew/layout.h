#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <ranges>
#include <span>

#include "strew/detail/export.h"
#include "strew/detail/inline_vector.h"

namespace strew {

inline constexpr int kMaxRank = 64;

/// A borrowed list of extents, strides or dimensions: `{2, 3}`, a vector, a span. It must not
/// outlive the call that it is passed to, or the layout that it came from.
class Ints : public std::span<const int64_t> {
 public:
  using std::span<const int64_t>::span;
  Ints(std::initializer_list<int64_t> list) : span(list.begin(), list.size()) {}

  friend bool operator==(Ints a, Ints b) { return std::ranges::equal(a, b); }
};

/// A shape with signed strides, counted in elements.
///
/// Construction throws `ShapeError` for a rank above `kMaxRank`, a negative extent, or an element
/// count or span that overflows, so arithmetic on a layout is always safe.
class STREW_API Layout {
 public:
  /// Rank 0: one element.
  Layout() = default;
  /// Row-major and dense.
  explicit Layout(Ints shape);
  Layout(Ints shape, Ints strides);

  int rank() const { return shape_.size(); }
  Ints shape() const { return {shape_.begin(), shape_.end()}; }
  Ints strides() const { return {strides_.begin(), strides_.end()}; }
  /// `dim` must lie in [0, rank).
  int64_t size(int dim) const { return shape_[dim]; }
  int64_t stride(int dim) const { return strides_[dim]; }

  /// The number of elements.
  int64_t count() const { return count_; }
  bool empty() const { return count_ == 0; }
  /// Whether the elements are row-major and dense.
  bool is_contiguous() const;

  /// The lowest and the highest offset of any element from the first. Both are 0 when empty.
  int64_t lowest_offset() const { return lowest_; }
  int64_t highest_offset() const { return highest_; }

 private:
  void assign(Ints shape, Ints strides);

  detail::InlineVector<int64_t, kMaxRank> shape_;
  detail::InlineVector<int64_t, kMaxRank> strides_;
  int64_t count_ = 1;
  int64_t lowest_ = 0;
  int64_t highest_ = 0;
};

}  // namespace strew
