#pragma once

#include "backend/cpu/kernels/softmax.h"
#include "backend/cpu/runtime/threads.h"

namespace strew::cpu {

/// The most lines in a tile that holds only a part of each.
inline constexpr int64_t kMostCutLines = 256;

/// How a softmax is cut into tiles. The bits of its result depend on that, so it follows from the
/// shape, the layout and the width of a vector alone.
struct Tiling {
  /// Tiles of whole columns are narrow enough to make so many `parts`.
  Tiling(const SoftmaxPlan& plan, int parts);

  /// Whether operand `k` goes through a buffer, in a tile of so many neighbouring lines.
  bool is_staged(const SoftmaxPlan& plan, int k, int64_t neighbours) const {
    return has_rows ? plan.along.stride[k] != 1
                    : plan.lines.axes[0].stride[k] != 1 || neighbours < lanes;
  }

  /// Of a vector.
  int64_t lanes;
  /// Whether vectors run along a line. Otherwise each SIMD lane holds a line of its own.
  bool has_rows;
  /// How many tiles a line is cut into.
  int64_t cuts;
  /// The most lines in a tile, along their first axis and their second, which gives its layers.
  Shape2d lines;
  /// Where in a task's scratch each operand is staged.
  std::array<int64_t, 3> buffers;
  /// The scratch for one task, in whole cache lines. It starts with the exponentials.
  int64_t bytes;
};

/// Runs tiles for one task.
class TileRunner {
 public:
  TileRunner(const SoftmaxPlan& plan, const Tiling& tiling, std::byte* scratch);

  /// Runs a pass over the part `span` of some lines from `at` on.
  void run(Pass pass, const Offsets& at, Shape2d lines, Range span, void* peaks = nullptr,
           void* totals = nullptr) const;

 private:
  int64_t ahead_of(int k, const View2d& view, Shape2d shape, Pass pass) const;

  const SoftmaxPlan& plan_;
  const Tiling& tiling_;
  std::byte* scratch_;
  bool is_cached_;
  SoftmaxKernel kernel_;
};

}  // namespace strew::cpu
