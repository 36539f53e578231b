#pragma once

#include "backend/cuda/kernels/common/bad_index.cuh"
#include "backend/cuda/kernels/index/stretch.cuh"

namespace strew::kernels {

// mask_compact: pairs the true elements of a mask with those of a list, in order.
//
// Work:      a block to a stretch. It adds up the earlier stretches' counts, and votes give each
//            true element its place after those.
// Requires:  the counts of mask_count.
// Result:    an element past the list's end is skipped, and the first is a bad index.
// Compiled:  per word, job and class of walk.
template <typename T, int kUnroll, bool kListsOffsets, bool kScatters, typename Walk>
__global__ void __launch_bounds__(kThreads)
    mask_compact(const CompactArgs args, const __grid_constant__ Walk walk) {
  __shared__ WarpSums<u32> sums;
  u32 earlier = 0;
  for (u32 s = threadIdx.x; s < blockIdx.x; s += kThreads) earlier += args.stretches.counts[s];
  earlier = sums.total(earlier);

  const i64 length = args.along.bound;
  T* const elements = operand<T>(walk, kMasked);
  for_each_round<kUnroll>(args.stretches, walk, [&](const auto& places, const auto& truths) {
    u32 rank[kUnroll];
    u32 found = 0;
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      const u32 votes = __ballot_sync(kWholeWarp, truths[u]);
      rank[u] = found + __popc(votes & lanes_before());
      found += __popc(votes);
    }
    const auto [before, total] = sums.add(found);
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      const i64 place = earlier + before + rank[u];
      if (!truths[u] || place >= length) continue;
      T& item = static_cast<T*>(args.list)[place * args.along.stride];
      if constexpr (kListsOffsets) {
        item = places[u][kMasked];
      } else if constexpr (kScatters) {
        elements[places[u][kMasked]] = item;
      } else {
        item = elements[places[u][kMasked]];
      }
    }
    earlier += total;
  });
  if (threadIdx.x == 0 && earlier > length) report_bad_index(args.along, length, length);
}

}  // namespace strew::kernels
