// Softmax on a tile whose lines are its rows, or its columns.
#pragma once

#include "cpu/sheet.h"
#include "plan/softmax.h"

namespace strew::cpu {

/// The lanes of the widest vector of floats.
inline constexpr int64_t kMostLanes = 16;

/// A line that is longer than a tile is measured in each tile, and emitted from what those add to.
enum class Pass : uint8_t { Whole, Measure, Emit };

struct Tile {
  /// Its rows are dense, and have at least `kMostLanes` elements. If lines are columns, all grids
  /// have one pitch, and unless the count is a multiple of that, the pass is whole and not in
  /// place.
  Sheet sheet;
  Pass pass;
  /// By `kOut`, `kInput` and `kSaved`. The first may be one of the others.
  std::array<Grid, 3> grids;
  /// How many elements ahead to fetch the inputs.
  int64_t lead;
  /// For a forward pass over whole rows: room for a wide row, unless the output is wide.
  void* kept;
  /// What `Measure` writes and `Emit` reads, wide and padded like the rows. Forwards they are each
  /// line's largest element and its sum of exponentials relative to that, and backwards only a sum.
  void* peaks;
  void* totals;
  /// As in `SoftmaxForm`.
  bool safe;
};

using SoftmaxKernel = void (*)(const Tile& tile);

/// For lines that are columns, both dtypes must be the same, and in a forward pass wide.
SoftmaxKernel softmax_kernel(SoftmaxForm form, bool has_rows, DType out, DType in);

}  // namespace strew::cpu
