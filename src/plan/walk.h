// A walk is a loop nest that steps through up to four operands at once. Every plan is made of one.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "plan/operands.h"
#include "strew/view.h"

namespace strew {

inline constexpr int kWidestWord = 16;

/// One offset or stride per operand, in that operand's elements.
using Offsets = std::array<int64_t, kOperands>;

struct Axis {
  int64_t extent;
  Offsets stride;
};

inline constexpr Axis kUnitAxis{1, {}};

/// Where an operand's first element is. An operand at address 0 is a plain counter.
struct Operand {
  uintptr_t address = 0;
  DType dtype = DType::UInt8;

  Operand() = default;
  Operand(const void* data, DType type) : address(reinterpret_cast<uintptr_t>(data)), dtype(type) {}
  explicit Operand(const ConstView& view) : Operand(view.data(), view.dtype()) {}

  int size() const { return size_of(dtype); }
  uintptr_t address_at(int64_t offset) const { return address + offset * size(); }
  void* at(int64_t offset = 0) const { return reinterpret_cast<void*>(address_at(offset)); }
};

/// The lowest and the highest offset of an operand's elements from its first.
struct Span {
  int64_t lowest = 0;
  int64_t highest = 0;

  int64_t reach() const { return highest - lowest; }
};

/// A walk never covers an empty tensor, and after `merge` or `simplify` has at least one axis.
struct Walk {
  std::array<Operand, kOperands> operands;
  /// The fastest first.
  detail::InlineVector<Axis, kMaxRank> axes;
  /// The operand whose strides order the axes. Where it stays put, the next one does.
  int leader = 0;

  /// Appends a slower axis, unless its extent is 1.
  void add(const Axis& axis) {
    if (axis.extent != 1) axes.push_back(axis);
  }
  int64_t count() const;
  /// In bytes, of the first two operands: the one written and the one read.
  int widest_element() const { return std::max(operands[0].size(), operands[1].size()); }
  void advance(const Offsets& offsets);

  /// Where `axis` belongs among the axes.
  int place_of(const Axis& axis) const;
  /// Drops unit axes and joins neighbours that continue one another.
  void merge();
  /// Orders the axes, reverses those along which the first operand moves back, and merges.
  void simplify();
  /// Drops the axes along which operand `k` stays put.
  void drop_repeats(int k);

  /// A walk over the same axes whose operands are `first` and `second` of this one.
  Walk pair(int first, int second) const;
  /// Gives operand `k` dense strides, or zero wherever operand `like` stays put. Returns how many
  /// elements that takes.
  int64_t pack(int k, int like);
  /// Whether operand `k` visits consecutive elements, repeats aside.
  bool is_packed(int k) const;

  /// Of operand `k`, if it also moves along `inner`.
  Span span_of(int k, std::initializer_list<Axis> inner = {}) const;
  /// Whether 32 bits hold the count and every offset, with room for a block of threads to
  /// overshoot, if the operands also move along `inner`.
  bool fits_32_bits(std::initializer_list<Axis> inner) const;

  /// The most elements along the first axis that the operands in `moved` can access as one aligned
  /// word of at most 16 bytes, while the other operands stay put. It divides `other_stride` too.
  int widest_vector(std::initializer_list<int> moved, int64_t other_stride = 0) const;
  /// Makes the first axis step by `width` elements.
  void vectorise(int width);
  /// Turns the operands in `moved`, which have one dtype, into the widest opaque words possible.
  /// Returns the elements in a word.
  int widen(std::initializer_list<int> moved, int64_t other_stride = 0);
};

inline Offsets advanced(Offsets offsets, const Axis& axis, int64_t steps) {
  for (int k = 0; k < kOperands; ++k) offsets[k] += steps * axis.stride[k];
  return offsets;
}

/// Calls `visit(offsets, length)` for each stretch of the first axis among steps [begin, end).
template <typename Visit>
void for_each_run(const Walk& walk, int64_t begin, int64_t end, Visit&& visit) {
  const Axis inner = walk.axes[0];
  std::array<int64_t, kMaxRank> coordinate;
  Offsets row{};
  int64_t rest = begin / inner.extent;
  for (int d = 1; d < walk.axes.size(); ++d) {
    coordinate[d] = rest % walk.axes[d].extent;
    rest /= walk.axes[d].extent;
    row = advanced(row, walk.axes[d], coordinate[d]);
  }

  for (int64_t column = begin % inner.extent; begin < end; column = 0) {
    const int64_t length = std::min(inner.extent - column, end - begin);
    visit(advanced(row, inner, column), length);
    begin += length;
    for (int d = 1; d < walk.axes.size(); ++d) {
      const bool carries = ++coordinate[d] == walk.axes[d].extent;
      row = advanced(row, walk.axes[d], carries ? 1 - coordinate[d] : 1);
      if (!carries) break;
      coordinate[d] = 0;
    }
  }
}

/// Calls `visit(offsets)` for each of steps [begin, end).
template <typename Visit>
void for_each_step(const Walk& walk, int64_t begin, int64_t end, Visit&& visit) {
  for_each_run(walk, begin, end, [&](const Offsets& first, int64_t length) {
    for (int64_t i = 0; i < length; ++i) visit(advanced(first, walk.axes[0], i));
  });
}

inline Offsets offsets_of(const Walk& walk, int64_t step) {
  Offsets offsets{};
  for (const Axis& axis : walk.axes) {
    offsets = advanced(offsets, axis, step % axis.extent);
    step /= axis.extent;
  }
  return offsets;
}

/// Cuts a walk into walks of at most `limit` steps and calls `visit` on each, the largest first.
template <typename Visit>
void for_each_piece(const Walk& walk, int64_t limit, Visit&& visit) {
  int cut = 0;
  while (cut + 1 < walk.axes.size() && walk.axes[cut].extent <= limit) {
    limit /= walk.axes[cut++].extent;
  }
  Walk outer;
  for (int d = cut + 1; d < walk.axes.size(); ++d) outer.add(walk.axes[d]);
  outer.merge();

  const Axis& axis = walk.axes[cut];
  for_each_step(outer, 0, outer.count(), [&](const Offsets& offsets) {
    for (int64_t first = 0; first < axis.extent; first += limit) {
      Walk piece = walk;
      piece.axes.truncate(cut + 1);
      piece.axes[cut].extent = std::min(limit, axis.extent - first);
      piece.advance(advanced(offsets, axis, first));
      piece.merge();
      visit(piece);
    }
  });
}

}  // namespace strew
