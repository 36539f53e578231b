// The host's side of tile.glsl.
#pragma once

#include "math/product/product.h"

namespace strew::math {

/// Cooperative matrices wherever the device has them.
inline Variant tile_variant(DType dtype, const gpu::Limits& limits) {
  if (dtype == DType::Float16 && limits.fragments.rows != 0) return Variant::Float16Fragments;
  return dtype == DType::BFloat16 && limits.fragments.has_bfloat16 ? Variant::BFloat16Fragments
                                                                   : Variant::Plain;
}

/// The elements that a thread brings at once.
inline int pack_of(Variant variant) { return variant == Variant::Plain ? 4 : 8; }

inline int unit_of(const gpu::Fragments& shape) {
  return shape.rows | shape.columns << 8 | shape.depth << 16;
}

struct Tile {
  int rows;
  int columns;
  int depth;
  int threads;

  /// The most that a factor with these lines takes.
  int slot_bytes(int lines, Variant variant) const {
    return variant == Variant::Plain ? 4 * lines * depth
                                     : 2 * lines * depth + kWidestWord * std::max(lines, depth);
  }

  /// Each worker's share is as near to square as can be, so that it reads the least.
  kernels::TileConstants constants(Variant variant, const gpu::Limits& limits) const {
    const bool is_plain = variant == Variant::Plain;
    const gpu::Fragments unit = is_plain ? gpu::Fragments{1, 4, 1} : limits.fragments;
    int own_rows = rows;
    int own_columns = columns;
    for (int workers = is_plain ? threads : threads / limits.warp; workers > 1; workers /= 2) {
      // Threads are at least eight to a side, within which tile_threads.glsl swizzles.
      const bool is_low = is_plain && rows < 8 * own_rows;
      const bool is_narrow = is_plain && columns < 8 * own_columns;
      (is_low || (own_rows > own_columns && !is_narrow) ? own_rows : own_columns) /= 2;
    }
    return {rows, columns, depth, own_rows / unit.rows, own_columns / unit.columns, unit_of(unit)};
  }

  bool fits(Variant variant, const gpu::Limits& limits) const {
    const kernels::TileConstants held = constants(variant, limits);
    return variant == Variant::Plain ||
           std::max(held.held_rows.get(), held.held_columns.get()) <= kernels::kMostFragments;
  }
};

}  // namespace strew::math
