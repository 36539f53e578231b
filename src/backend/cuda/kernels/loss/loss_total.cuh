#pragma once

#include "backend/cuda/kernels/loss/labels.cuh"

namespace strew::kernels {

// loss_total: adds up the blocks' sums of loss_terms, and writes the loss and the total weight.
//
// Work:      one block.
// Requires:  what `Team::merge` does.
// Compiled:  per T.
template <typename T>
__global__ void __launch_bounds__(kThreads) loss_total(const __grid_constant__ LossArgs args) {
  LossSums<T> sums;
  for (i64 block = threadIdx.x; block < args.blocks; block += kThreads) {
    sums.merge(static_cast<const LossSums<T>*>(args.sums)[block]);
  }
  sums = Team(args.team).merge(sums, Cluster());
  if (threadIdx.x == 0) write_total<T>(args, sums);
}

}  // namespace strew::kernels
