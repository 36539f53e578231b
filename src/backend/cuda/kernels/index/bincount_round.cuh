#pragma once

#include "backend/cuda/kernels/index/exact_sum.cuh"
#include "core/reducers.h"

namespace strew::kernels {

// bincount_round: rounds exact sums, in limbs or in bands, and adds them to a float32 table.
//
// Result:    bins that no entry named are not written, nor in bands those whose sum is zero.
// Compiled:  per kBanded.
template <bool kBanded>
__global__ void __launch_bounds__(kThreads) bincount_round(const RoundArgs args) {
  const u32 cell = blockIdx.x * kThreads + threadIdx.x;
  const auto lanes = static_cast<u32>(args.lanes);
  if (cell >= args.bins * lanes) return;
  i64 words[kExactWords] = {};
  if (kBanded) add_bands(words, args.sums + cell, args.bins * lanes);
  const float sum = round_exactly(kBanded ? words : args.sums + i64{cell} * kExactWords);
  float& total = args.table[cell / lanes * args.stride + cell % lanes * args.lane_stride];
  if (!is_identity<Sum>(sum)) {
    total += sum;
  } else if (kBanded && is_identity<Sum>(total)) {
    *args.in_doubt = 1;
  }
}

}  // namespace strew::kernels
