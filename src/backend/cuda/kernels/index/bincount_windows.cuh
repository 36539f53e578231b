#pragma once

#include "backend/cuda/kernels/index/bincount_shared.cuh"

namespace strew::kernels {

/// Goes through one window's part of each of a warp's tiles. It asks early where the next part
/// lies.
template <typename Bin, bool kWeighted>
class WindowReader {
 public:
  /// A little over the usual part.
  static constexpr int kUnroll = kPartitionTile / kWindows / kWarp + 1;

  struct Batch {
    /// Negative where there is no entry, and then different from lane to lane.
    int place[kUnroll];
    Numbers<Bin, 1> term[kUnroll];
    bool is_past_end;
  };

  WindowReader(const PartitionArgs& args, int window)
      : args_(args),
        window_(window),
        tile_(static_cast<int>((blockIdx.x / kWindows * kMostThreads + threadIdx.x) / kWarp)),
        part_(part_of(tile_)),
        next_(part_of(tile_ + warps())) {}

  Batch read() {
    Batch batch;
    batch.is_past_end = tile_ >= args_.tiles;
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      const int own = part_.begin + u * kWarp + lane_number();
      const int at = tile_ * kPartitionTile + own;
      const bool exists = own < part_.end;
      batch.place[u] = exists ? load_constant(args_.places + at) : ~lane_number();
      batch.term[u] = {kWeighted && exists ? convert<Bin>(load_constant(args_.weights + at)) : 1};
    }
    part_.begin += kUnroll * kWarp;
    if (part_.begin >= part_.end) {
      tile_ += warps();
      part_ = next_;
      next_ = part_of(tile_ + warps());
    }
    return batch;
  }

 private:
  struct Part {
    int begin;
    int end;
  };

  static int warps() { return static_cast<int>(gridDim.x / kWindows * (kMostThreads / kWarp)); }

  Part part_of(int tile) const {
    if (tile >= args_.tiles) return {};
    const u16* const end = args_.ends + (tile * kWindows + window_);
    return {window_ > 0 ? load_constant(end - 1) : 0, load_constant(end)};
  }

  const PartitionArgs& args_;
  int window_;
  int tile_;
  Part part_;
  Part next_;
};

// bincount_windows: the second half of a sum into more bins than shared memory holds.
//
// Work:      as bincount_shared, on one window. A warp takes that window's part of a tile.
// Requires:  a multiple of kWindows blocks, and shared memory for a window. With weights, T is
//            float.
// Result:    exact and repeatable for integers.
// Compiled:  per T and kWeighted.
template <typename T, bool kWeighted>
__global__ void __launch_bounds__(kMostThreads)
    bincount_windows(const PartitionArgs args, const __grid_constant__ List list) {
  using Bin = Select<kWeighted, T, u32>;
  if (*args.is_done == 0) return;
  Bin* const bins = dynamic_shared_memory<Bin>();
  const auto thread = static_cast<int>(threadIdx.x);
  for (int i = thread; i < args.window_bins; i += kMostThreads) bins[i] = Sum::identity<Bin>();
  __syncthreads();

  const auto window = static_cast<int>(blockIdx.x % kWindows);
  WindowReader<Bin, kWeighted> reader(args, window);
  Crowds<Sum, int> crowds;
  for (auto next = reader.read(); !next.is_past_end;) {
    auto batch = next;
    next = reader.read();
    // A popular bin shows in any part of a batch. Integer atomics need no merging.
    bool merges = kWeighted;
#pragma unroll
    for (int u = 0; u < reader.kUnroll; ++u) {
      const bool holds = !merges || crowds.merge(batch.place[u], batch.term[u]);
      if (kWeighted && u == 0) merges = __any_sync(kWholeWarp, !holds);
      if (holds && batch.place[u] >= 0) reduce_shared<Sum>(bins + batch.place[u], batch.term[u][0]);
    }
  }
  __syncthreads();

  for (int i = thread; i < args.window_bins; i += kMostThreads) {
    const i64 bin = (i / kSectorBins * kWindows + window) * kSectorBins + i % kSectorBins;
    add_bin<kWeighted>(operand<T>(list, kTable) + bin * args.table.stride, bins[i], args.constant);
  }
}

}  // namespace strew::kernels
