#pragma once

#include "backend/cuda/kernels/index/stretch.cuh"

namespace strew::kernels {

// mask_count: counts the true elements in each stretch of a mask.
//
// Work:      a block to a stretch.
// Compiled:  per class of walk.
template <int kUnroll, typename Walk>
__global__ void __launch_bounds__(kThreads)
    mask_count(const Stretches stretches, const __grid_constant__ Walk walk) {
  __shared__ WarpSums<u32> sums;
  u32 count = 0;
  for_each_round<kUnroll>(stretches, walk, [&](const auto& /*places*/, const auto& truths) {
#pragma unroll
    for (const bool truth : truths) count += truth ? 1 : 0;
  });
  count = sums.total(count);
  if (threadIdx.x == 0) stretches.counts[blockIdx.x] = count;
}

}  // namespace strew::kernels
