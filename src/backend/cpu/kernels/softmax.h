// Softmax on a tile whose lines are its rows, or its columns.
#pragma once

#include <cmath>
#include <limits>

#include "backend/cpu/kernels/view2d.h"
#include "plan/softmax.h"

namespace strew::cpu {

/// The lanes of the widest vector of floats.
inline constexpr int64_t kVectorLanes = 16;
/// The most columns in a tile. Rows of so many are read at nearly full bandwidth.
inline constexpr int64_t kStrip = 1024;

/// The elements of `dtype` that the kernels take as one vector.
int64_t vector_lanes(DType dtype);

/// A line that spans several tiles takes two passes: each tile is summarised, and then its results
/// are emitted from the merged summaries.
enum class Pass : uint8_t { Whole, Summarise, Emit };

struct SoftmaxTile {
  /// Of each layer. Rows are dense, and fill a vector or more.
  Shape2d shape;
  int64_t layers;
  Pass pass;
  /// By `kOut`, `kInput` and `kSaved`. The first may be one of the others.
  std::array<Slices, 3> views;
  /// Each view's prefetch distance, in bytes. All are 0 for a job that is cached.
  std::array<int64_t, 3> ahead;
  /// For a whole forward pass, room in the wide dtype: for one row if lines are rows and the output
  /// is not wide, and for a layer if they are columns. Its rows are padded to whole vectors.
  View2d exponentials;
  /// What `Summarise` writes and `Emit` reads, which take one layer. In a forward pass they are
  /// each line's maximum and its sum of exp(x - maximum). A backward pass has only a sum.
  void* peaks;
  void* totals;
  /// As in `SoftmaxForm`.
  bool safe;
};

/// The peak and total of a part of a line, as `SoftmaxTile` defines them.
struct Summary {
  double peak = std::numeric_limits<double>::lowest();
  double total = 0;

  void merge(const Summary& other) {
    const bool rises = other.peak > peak;
    const Summary& low = rises ? *this : other;
    const Summary& high = rises ? other : *this;
    *this = {high.peak, high.total + low.total * std::exp(low.peak - high.peak)};
  }
};

/// The summaries of up to `kLines` lines, in the layout that a kernel reads and writes.
template <typename W, int64_t kLines>
struct TileSummaries {
  std::array<W, kLines> peaks{};
  std::array<W, kLines> totals{};

  void merge_into(Summary* summaries, int64_t lines) const {
    for (int64_t i = 0; i < lines; ++i) summaries[i].merge({peaks[i], totals[i]});
  }
  void assign(const Summary* summaries, int64_t lines) {
    for (int64_t i = 0; i < lines; ++i) {
      peaks[i] = static_cast<W>(summaries[i].peak);
      totals[i] = static_cast<W>(summaries[i].total);
    }
  }
};

using SoftmaxKernel = void (*)(const SoftmaxTile& tile);

SoftmaxKernel softmax_kernel(SoftmaxForm form, bool has_rows, DType out, DType in);

}  // namespace strew::cpu
