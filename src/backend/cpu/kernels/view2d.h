// Two axes of a walk, as kernels take them. With two axes, short rows do not cost a call each.
#pragma once

#include <array>
#include <cstddef>

#include "backend/cpu/runtime/machine.h"
#include "core/arithmetic.h"
#include "plan/walk.h"

namespace strew::cpu {

struct Shape2d {
  int64_t columns;
  int64_t rows = 1;

  int64_t area() const { return columns * rows; }
  Shape2d transposed() const { return {rows, columns}; }
};

/// Strided memory. The elements of a row are `step` bytes apart, and the rows `pitch`.
struct View2d {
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
  View2d from(int64_t column, int64_t r) const { return {row(r) + column * step, step, pitch}; }
  View2d transposed() const { return {data, pitch, step}; }
};

/// Whether each element of `shape` lies `step` bytes after the one before it, from row to row too.
inline bool is_run(const View2d& view, Shape2d shape, int64_t step) {
  return view.step == step && (shape.rows == 1 || view.pitch == shape.columns * step);
}

/// Like views that lie `spacing` bytes apart along a third axis.
struct Slices {
  View2d first;
  int64_t spacing = 0;

  View2d operator[](int64_t slice) const {
    return {first.data + slice * spacing, first.step, first.pitch};
  }
};

/// Rows of `count` elements of `size` bytes, with no gaps.
inline View2d dense_view(void* data, int64_t size, int64_t count) {
  return {static_cast<std::byte*>(data), size, count * size};
}

/// One read-only element, broadcast to every position.
inline View2d broadcast_view(const void* element) {
  return {static_cast<std::byte*>(const_cast<void*>(element))};
}

/// Operand `k` of `walk` from `at` on, with rows along `inner`.
inline View2d view_of(const Walk& walk, int k, const Offsets& at, const Axis& inner,
                      const Axis& outer) {
  const Operand& operand = walk.operands[k];
  const int size = operand.size();
  return {static_cast<std::byte*>(operand.at(at[k])), inner.stride[k] * size,
          outer.stride[k] * size};
}

inline const Axis& second_axis(const Walk& walk) {
  return walk.axes.size() > 1 ? walk.axes[1] : kUnitAxis;
}

inline Shape2d shape_of(const Walk& walk) {
  return {walk.axes[0].extent, second_axis(walk).extent};
}

inline View2d view_of(const Walk& walk, int k, const Offsets& at = {}) {
  return view_of(walk, k, at, walk.axes[0], second_axis(walk));
}

/// Calls `visit(offsets, shape)` on rectangles of the first two axes that cover [begin, end).
template <typename Visit>
void for_each_2d(const Walk& walk, int64_t begin, int64_t end, const Visit& visit) {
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
      visit(advanced(at, inner, column), Shape2d{count, length});
    });
    begin += count * rows;
  }
}

/// Elements in a block. A few buffers for blocks of the widest dtype fit in the L1 cache.
inline constexpr int64_t kBlock = 512;

struct alignas(kCacheLine) BlockBuffer : std::array<std::byte, kBlock * kWidestWord> {};

/// Calls `visit(column, row, block)` on the blocks that cover `shape`, in row-major order.
template <typename Visit>
void for_each_block(Shape2d shape, const Visit& visit) {
  const int64_t rows = shape.rows == 1 ? 1 : std::max<int64_t>(kBlock / shape.columns, 1);
  for (int64_t row = 0; row < shape.rows; row += rows) {
    for (int64_t column = 0; column < shape.columns; column += kBlock) {
      visit(column, row,
            Shape2d{std::min(kBlock, shape.columns - column), std::min(rows, shape.rows - row)});
    }
  }
}

}  // namespace strew::cpu
