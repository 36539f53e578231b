#pragma once

#include "backend/cuda/kernels/common/bad_index.cuh"
#include "backend/cuda/kernels/index/stretch.cuh"

namespace strew::kernels {

// mask_compact: pairs the true elements of a mask with those of a list, in order.
//
// Work:      a block to a stretch. It adds up the earlier stretches' counts. In each round it lists
//            the true steps on chip, and then all its threads move their elements.
// Requires:  the counts of mask_count.
// Result:    an element past the list's end is skipped, and the first is a bad index.
// Compiled:  per word, job and class of walk.
template <typename T, int kUnroll, bool kListsOffsets, bool kScatters, typename Walk>
__global__ void __launch_bounds__(kThreads)
    mask_compact(const CompactArgs args, const __grid_constant__ Walk walk) {
  __shared__ BlockSums<u32> sums;
  __shared__ u16 found[kMaskRound];
  const Stretch stretch(args.stretches, walk);
  u32 truths = stretch.truths(stretch.begin);
  u32 earlier = 0;
  for (u32 s = threadIdx.x; s < blockIdx.x; s += kThreads) earlier += args.stretches.counts[s];
  earlier = sums.scan(earlier).total;

  const i64 length = args.along.bound;
  T* const elements = operand<T>(walk, kMasked);
  for (auto first = stretch.begin; first < stretch.end; first += kMaskRound) {
    auto [place, total] = sums.scan(__popc(truths));
    for (; truths != 0; truths &= truths - 1) {
      found[place++] = threadIdx.x * kTruthsEach + __ffs(truths) - 1;
    }
    truths = stretch.truths(first + kMaskRound);
    __syncthreads();

    const auto count = static_cast<int>(min(i64{total}, max(length - earlier, i64{0})));
    const auto item = [&](int i) {
      return static_cast<T*>(args.list) + (earlier + i) * args.along.stride;
    };
    for (auto own = static_cast<int>(threadIdx.x); own < count; own += kThreads * kUnroll) {
      T* targets[kUnroll];
      T words[kUnroll];
#pragma unroll
      for (int u = 0; u < kUnroll; ++u) {
        const int i = min(own + u * kThreads, count - 1);
        const auto offset = locate(walk, first + found[i])[kMasked];
        targets[u] = kScatters ? elements + offset : item(i);
        if constexpr (kListsOffsets) {
          words[u] = offset;
        } else {
          words[u] = load_constant(kScatters ? item(i) : elements + offset);
        }
      }
#pragma unroll
      for (int u = 0; u < kUnroll; ++u) {
        if (own + u * kThreads < count) store_whole(targets[u], words[u]);
      }
    }
    earlier += total;
  }
  if (threadIdx.x == 0 && earlier > length) report_bad_index(args.along, length, length);
}

}  // namespace strew::kernels
