#pragma once

#include "backend/cuda/kernels/common/bad_index.cuh"
#include "backend/cuda/kernels/common/warp.cuh"
#include "backend/cuda/kernels/index/declarations.h"

namespace strew::kernels {

inline constexpr int kPartitionEach = kPartitionTile / kPartitionThreads;

inline u32 window_of(u32 bin) { return bin / kSectorBins % kWindows; }

/// Whether a sample of the list loads all windows alike, and seldom names a sector twice running.
/// Every block takes the same sample. `counts` must be zero.
template <typename Guard, typename Walk>
bool looks_random(const Guard& guard, const Walk& list, int* counts) {
  bool repeats = false;
#pragma unroll
  for (int u = 0; u < kPartitionEach; ++u) {
    const i64 run = (u * kPartitionThreads + threadIdx.x) / kWarp;
    const i64 step = run * (list.count / (kPartitionTile / kWarp)) + lane_number();
    const auto bin =
        static_cast<u32>(guard.read(locate(list, static_cast<typename Walk::Offset>(step))));
    atomicAdd(counts + window_of(bin), 1);
    repeats |= bin / kSectorBins == shuffle(bin, lane_number() ^ 1) / kSectorBins;
  }
  if (__syncthreads_count(repeats ? 1 : 0) > kPartitionThreads / 2) return false;
  return __syncthreads_or(counts[lane_number()] > kPartitionTile / kWindows * 3 / 2 ? 1 : 0) == 0;
}

// bincount_partition: the first half of a sum into more bins than shared memory holds.
//
// Work:      a block sorts one tile after another by window, on chip. It does nothing unless the
//            list looks random, since atomics on popular or neighbouring bins are merged.
// Requires:  a tile of entries at least, and windows of at most 2^16 bins.
// Result:    what bincount_windows takes.
// Compiled:  per Weight, Index, kWeighted and class of walk.
// Otherwise: scatter_atomic.
template <typename Weight, typename Index, bool kWeighted, typename Walk>
__global__ void __launch_bounds__(kPartitionThreads, kPartitionBlocks)
    bincount_partition(const PartitionArgs args, const __grid_constant__ Walk list) {
  using Offset = typename Walk::Offset;
  constexpr u32 kNoBin = ~0U;
  __shared__ int counts[kWindows];
  __shared__ Word128 places[kPartitionTile * sizeof(u16) / sizeof(Word128)];
  __shared__ Word128 weights[kWeighted ? kPartitionTile * sizeof(float) / sizeof(Word128) : 1];
  const auto thread = static_cast<int>(threadIdx.x);
  IndexGuard<Index, Walk> guard(args.table, list);
  if (thread < kWindows) counts[thread] = 0;
  __syncthreads();
  const bool suits = looks_random(guard, list, counts);
  if (blockIdx.x == 0 && thread == 0) *args.is_done = suits ? 1 : 0;
  if (!suits) return;

  const auto last = static_cast<int>(list.count) - 1;
  for (auto tile = static_cast<int>(blockIdx.x); tile < args.tiles; tile += gridDim.x) {
    const int first = tile * kPartitionTile;
    i64 index[kPartitionEach];
    float weight[kPartitionEach];
#pragma unroll
    for (int u = 0; u < kPartitionEach; ++u) {
      const auto at = locate(list, Offset{min(first + u * kPartitionThreads + thread, last)});
      index[u] = convert<i64>(load_streaming(operand<Index>(list, kIndex) + at[kIndex]));
      if (!kWeighted) continue;
      weight[u] = convert<float>(load_streaming(operand<Weight>(list, kValues) + at[kValues]));
    }
    if (thread < kWindows) counts[thread] = 0;
    __syncthreads();

    u32 bin[kPartitionEach];
    int rank[kPartitionEach];
#pragma unroll
    for (int u = 0; u < kPartitionEach; ++u) {
      const int step = first + u * kPartitionThreads + thread;
      bin[u] = step <= last && guard.admits(index[u], step) ? static_cast<u32>(index[u]) : kNoBin;
      if (bin[u] != kNoBin) rank[u] = atomicAdd(counts + window_of(bin[u]), 1);
    }
    __syncthreads();

    const int count = counts[lane_number()];
    const int end = sum_through_lane(count);
    if (thread < kWindows) args.ends[tile * kWindows + thread] = static_cast<u16>(end);
#pragma unroll
    for (int u = 0; u < kPartitionEach; ++u) {
      const int start = shuffle(end - count, static_cast<int>(window_of(bin[u])));
      if (bin[u] == kNoBin) continue;
      reinterpret_cast<u16*>(places)[start + rank[u]] =
          bin[u] / (kSectorBins * kWindows) * kSectorBins + bin[u] % kSectorBins;
      if (kWeighted) reinterpret_cast<float*>(weights)[start + rank[u]] = weight[u];
    }
    __syncthreads();

    const auto write = [&](const auto& words, void* to) {
#pragma unroll
      for (u32 i = 0; i < sizeof(words) / sizeof(Word128); i += kPartitionThreads) {
        static_cast<Word128*>(to)[i + thread] = words[i + thread];
      }
    };
    write(places, args.places + first);
    if (kWeighted) write(weights, args.weights + first);
  }
  guard.report();
}

}  // namespace strew::kernels
