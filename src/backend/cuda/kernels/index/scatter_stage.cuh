#pragma once

#include "backend/cuda/kernels/index/scatter_atomic.cuh"

namespace strew::kernels {

// scatter_stage: a stage of a scatter that needs no counts, in one launch rather than three.
//
// Work:      the grid clears the totals, reduces into them as scatter_atomic does, and settles them
//            as scatter_settle does, with a barrier between the steps.
// Requires:  a cooperative launch, and what scatter_atomic requires.
// Compiled:  per Out, and as scatter_atomic.
// Otherwise: those three launches.
template <typename Out, typename Op, typename T, typename Value, typename Index, int kCount,
          int kUnroll, bool kConstant, bool kRagged, typename Walk>
__global__ void __launch_bounds__(kThreads, kStageBlocks)
    scatter_stage(const __grid_constant__ StageArgs<i32> args, const __grid_constant__ Walk walk) {
  const auto first = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  const auto threads = static_cast<int>(gridDim.x * kThreads);
  T* const totals = operand<T>(args.cells, kTotals);
  for (int i = first; i < args.totals; i += threads) totals[i] = Op::template identity<T>();
  sync_grid();
  reduce_atomically<Op, T, Value, Index, kCount, kUnroll, kConstant, kRagged>(args.scatter, walk);
  sync_grid();

  Out* const out = operand<Out>(args.cells, kOut);
  const auto cells = static_cast<int>(args.cells.count);
  for (int cell = first; cell < cells; cell += kStageCells * threads) {
    Place<int> at[kStageCells];
#pragma unroll
    for (int u = 0; u < kStageCells; ++u) at[u] = {cell + u * threads, {}};
    locate(args.cells, at);
    Out self[kStageCells];
    T total[kStageCells];
#pragma unroll
    for (int u = 0; u < kStageCells; ++u) {
      if (at[u].step >= cells) break;
      self[u] = out[at[u][kOut]];
      total[u] = totals[at[u][kTotals]];
    }
#pragma unroll
    for (int u = 0; u < kStageCells; ++u) {
      if (at[u].step >= cells || is_identity<Op>(total[u])) continue;
      out[at[u][kOut]] = settle<Op>(self[u], total[u], 1, /*include_self=*/true, /*mean=*/false);
    }
  }
}

}  // namespace strew::kernels
