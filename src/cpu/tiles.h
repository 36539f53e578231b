#pragma once

#include "cpu/convert.h"
#include "cpu/kernels/softmax.h"

namespace strew::cpu {

/// The most lines in a tile that holds only a part of each.
inline constexpr int64_t kMostCutLines = 256;

/// How a softmax is cut into tiles. It follows from the shape and the layout alone.
struct Tiling {
  explicit Tiling(const SoftmaxPlan& plan);

  /// Whether each line lies along vectors, rather than in one lane of them.
  bool has_rows;
  /// Whether tiles pass through wide buffers. All do but dense rows.
  bool is_staged;
  /// The most neighbouring lines in a tile.
  int64_t lines;
  /// How many tiles a line is cut into.
  int64_t cuts;
  /// The scratch for one task, in whole cache lines.
  int64_t bytes;
};

/// Runs tiles for one task.
class Tiles {
 public:
  Tiles(const SoftmaxPlan& plan, const Tiling& tiling, Stores stores, std::byte* scratch);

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
