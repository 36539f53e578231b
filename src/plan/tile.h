#pragma once

#include "plan/walk.h"

namespace strew {

/// Axes of a walk, by number.
using AxisList = detail::InlineVector<int, kMaxRank>;

/// A tile in a copy's index space, shaped so that both sides lie in long runs of memory. It cuts at
/// most two axes, the last of each side's runs, and has all or one step of every other.
class TileShape {
 public:
  /// Of at most `most` elements, for a memory that moves `sector` bytes at a time.
  TileShape(const Walk& walk, int64_t most, int64_t sector);

  int64_t span(int d) const { return spans_[d]; }
  int64_t volume() const { return volume_; }

  /// All the axes, from the one along which operand `k` moves least.
  const AxisList& order(int k) const { return orders_[k]; }
  /// Those that operand `k`'s runs go along, in that order.
  AxisList run_axes(int k) const;
  /// The elements from the start to the end of a run of operand `k` along `axes`.
  int64_t length(int k, const AxisList& axes) const;
  int64_t run_bytes(int k) const { return length(k, run_axes(k)) * walk_.operands[k].size(); }

 private:
  AxisList chain_of(int k) const;
  /// How many of the axes in operand `k`'s chain are whole, before the first that is not.
  int whole_axes(int k) const;
  bool splits_sectors() const;
  bool grow(int k, int64_t most);

  const Walk& walk_;
  int64_t sector_;
  detail::InlineVector<int64_t, kMaxRank> spans_;
  int64_t volume_ = 1;
  std::array<AxisList, 2> orders_;
  std::array<AxisList, 2> chains_;
};

}  // namespace strew
