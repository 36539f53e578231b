#pragma once

#include "backend/cuda/kernels/common/bad_index.cuh"

namespace strew::kernels {

// scatter_zeros: turns -0.0 into +0.0 in a float32 table, where a value with a clear sign bit goes.
//
// Work:      none, unless bincount_round has left a -0.0 in doubt.
// Compiled:  per Value, Index and class of walk.
template <typename Value, typename Index, typename Walk>
__global__ void __launch_bounds__(kThreads)
    scatter_zeros(const ZerosArgs args, const __grid_constant__ Walk walk) {
  if (*args.in_doubt == 0) return;
  IndexGuard<Index, Walk> guard(args.table, walk);
  i64 step = i64{blockIdx.x} * args.steps * kThreads + threadIdx.x;
  for (u32 u = 0; u < args.steps && step < walk.count; ++u, step += kThreads) {
    const auto at = locate(walk, static_cast<typename Walk::Offset>(step));
    i64 index = guard.read(at);
    const auto value = convert<float>(operand<Value>(walk, kValues)[at[kValues]]);
    if (!guard.admits(index, at.step) || bit_cast<i32>(value) < 0) continue;
    u32& cell = operand<u32>(walk, kTable)[at[kTable] + index * args.table.stride];
    if (cell == kNegativeZero) cell = 0;
  }
}

}  // namespace strew::kernels
