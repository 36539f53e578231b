// A sheet is two axes of a walk. Kernels take whole sheets, so that short rows cost no call each.
#pragma once

#include <array>
#include <cstddef>

#include "cpu/limits.h"
#include "plan/walk.h"

namespace strew::cpu {

/// `rows` rows of `count` elements.
struct Sheet {
  int64_t count;
  int64_t rows = 1;

  int64_t area() const { return count * rows; }
  Sheet turned() const { return {rows, count}; }
};

/// Where one operand of a sheet lies. Its elements are `step` bytes apart, and its rows `pitch`.
struct Grid {
  std::byte* data = nullptr;
  int64_t step = 0;
  int64_t pitch = 0;

  template <typename T = std::byte>
  T* row(int64_t r) const {
    return reinterpret_cast<T*>(data + r * pitch);
  }
  template <typename T>
  T& at(int64_t column, int64_t r) const {
    return *reinterpret_cast<T*>(row(r) + column * step);
  }
  Grid from(int64_t column, int64_t r) const { return {row(r) + column * step, step, pitch}; }
  Grid turned() const { return {data, pitch, step}; }
};

/// Rows of `count` elements of `size` bytes, with no gaps.
inline Grid dense_grid(void* data, int64_t size, int64_t count) {
  return {static_cast<std::byte*>(data), size, count * size};
}

/// One element, which is only read, in every place.
inline Grid repeated_grid(const void* element) {
  return {static_cast<std::byte*>(const_cast<void*>(element))};
}

/// Operand `k` of `walk` from `at` on, with rows along `inner`.
inline Grid grid_of(const Walk& walk, int k, const Offsets& at, const Axis& inner,
                    const Axis& outer) {
  const Operand& operand = walk.operands[k];
  const int size = operand.size();
  return {static_cast<std::byte*>(operand.at(at[k])), inner.stride[k] * size,
          outer.stride[k] * size};
}

inline const Axis& second_axis(const Walk& walk) {
  return walk.axes.size() > 1 ? walk.axes[1] : kUnitAxis;
}

inline Sheet sheet_of(const Walk& walk) { return {walk.axes[0].extent, second_axis(walk).extent}; }

inline Grid grid_of(const Walk& walk, int k, const Offsets& at = {}) {
  return grid_of(walk, k, at, walk.axes[0], second_axis(walk));
}

/// Calls `visit(offsets, sheet)` on sheets of the first two axes that cover steps [begin, end).
template <typename Visit>
void for_each_sheet(const Walk& walk, int64_t begin, int64_t end, const Visit& visit) {
  const Axis& inner = walk.axes[0];
  Walk outer = walk;
  outer.axes[0] = kUnitAxis;
  if (outer.axes.size() > 1) outer.axes.erase(0);
  while (begin < end) {
    const int64_t row = begin / inner.extent;
    const int64_t column = begin % inner.extent;
    const int64_t count = std::min(inner.extent - column, end - begin);
    const int64_t rows = count == inner.extent ? (end - begin) / count : 1;
    for_each_run(outer, row, row + rows, [&](const Offsets& at, int64_t length) {
      visit(advanced(at, inner, column), Sheet{count, length});
    });
    begin += count * rows;
  }
}

/// Elements in a block. A few buffers for blocks of the widest dtype fit in the L1 cache.
inline constexpr int64_t kBlock = 512;

struct alignas(kCacheLine) BlockBuffer : std::array<std::byte, kBlock * kWidestWord> {};

/// Calls `visit(column, row, block)` on the blocks of a sheet, in row-major order.
template <typename Visit>
void for_each_block(Sheet sheet, const Visit& visit) {
  const int64_t rows = sheet.rows == 1 ? 1 : std::max<int64_t>(kBlock / sheet.count, 1);
  for (int64_t row = 0; row < sheet.rows; row += rows) {
    for (int64_t column = 0; column < sheet.count; column += kBlock) {
      visit(column, row,
            Sheet{std::min(kBlock, sheet.count - column), std::min(rows, sheet.rows - row)});
    }
  }
}

}  // namespace strew::cpu
