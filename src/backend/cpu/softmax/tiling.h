#pragma once

#include "backend/cpu/copy/convert.h"
#include "backend/cpu/kernels/softmax.h"

namespace strew::cpu {

/// The most lines in a tile that holds only a part of each.
inline constexpr int64_t kMostCutLines = 256;

/// How a softmax is cut into tiles. It follows from the shape and the layout alone.
struct Tiling {
  explicit Tiling(const SoftmaxPlan& plan);

  /// Whether vectors run along a line. Otherwise each SIMD lane holds a line of its own.
  bool has_rows;
  /// Whether tiles are copied to a buffer in the wide dtype. Dense rows and near columns are not.
  bool is_staged;
  /// The most neighbouring lines in a tile.
  int64_t lines;
  /// How many tiles a line is cut into.
  int64_t cuts;
  /// The scratch for one task, in whole cache lines.
  int64_t bytes;
};

/// Runs tiles for one task.
class TileRunner {
 public:
  TileRunner(const SoftmaxPlan& plan, const Tiling& tiling, Stores stores, std::byte* scratch);

  /// Runs a pass over the part `span` of `lines` lines from `at` on.
  void run(Pass pass, const Offsets& at, int64_t lines, Range span, void* peaks = nullptr,
           void* totals = nullptr) const;

 private:
  const SoftmaxPlan& plan_;
  const Tiling& tiling_;
  std::byte* scratch_;
  DType wide_;
  Converter read_;
  Converter write_;
  SoftmaxKernel kernel_;
};

}  // namespace strew::cpu
