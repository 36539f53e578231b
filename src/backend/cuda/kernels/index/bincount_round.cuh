#pragma once

#include "backend/cuda/kernels/index/exact_sum.cuh"
#include "core/reducers.h"

namespace strew::kernels {

// bincount_round: rounds the sums of bincount_exact, and adds them to a float32 table.
//
// Result:    bins that no entry named are not written.
// Compiled:  once.
__global__ void __launch_bounds__(kThreads) bincount_round(const RoundArgs args) {
  const i64 bin = blockIdx.x * kThreads + threadIdx.x;
  if (bin >= args.bins) return;
  const float sum = round_exactly(args.sums + bin * kExactWords);
  if (!is_identity<Sum>(sum)) args.table[bin * args.stride] += sum;
}

}  // namespace strew::kernels
