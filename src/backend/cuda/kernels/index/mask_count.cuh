#pragma once

#include "backend/cuda/kernels/index/stretch.cuh"

namespace strew::kernels {

// mask_count: counts the true elements in each stretch of a mask.
//
// Work:      a block to a stretch.
// Compiled:  per class of walk.
template <typename Walk>
__global__ void __launch_bounds__(kThreads)
    mask_count(const Stretches stretches, const __grid_constant__ Walk walk) {
  __shared__ BlockSums<u32> sums;
  u32 count = 0;
  const Stretch stretch(stretches, walk);
  for (auto first = stretch.begin; first < stretch.end; first += kMaskRound) {
    count += __popc(stretch.truths(first));
  }
  count = sums.scan(count).total;
  if (threadIdx.x == 0) stretches.counts[blockIdx.x] = count;
}

}  // namespace strew::kernels
