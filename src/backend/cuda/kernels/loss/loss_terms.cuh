#pragma once

#include "backend/cuda/kernels/loss/labels.cuh"

namespace strew::kernels {

// loss_terms: each label's loss, or a block's sums of the losses and the weights.
//
// Work:      a thread loads several labels, and then their elements. A lone block also does the job
//            of loss_total.
// Requires:  what `Team::merge` does.
// Result:    the same bits for the same walk. A bad label counts as ignored.
// Compiled:  per T, Index, kReduces and class of walk.
template <typename T, typename Index, int kUnroll, bool kReduces, typename Walk>
__global__ void __launch_bounds__(kThreads)
    loss_terms(const __grid_constant__ LossArgs args, const __grid_constant__ Walk walk) {
  const TableArgs& classes = args.labels.classes;
  IndexGuard<Index, Walk> guard(classes, walk);
  const Share<kUnroll, Walk> share(walk, /*repeats_last=*/true);
  i64 labels[kUnroll];
#pragma unroll
  for (int u = 0; u < kUnroll; ++u) labels[u] = guard.read(share[u]);

  // These signs make an ignored label's loss +0.
  Wide<T> x[kUnroll];
  Wide<T> weights[kUnroll] = {};
#pragma unroll
  for (Wide<T>& element : x) element = -0.0F;
  share.for_each([&](int u, const Place<typename Walk::Offset>& at) {
    if (!guard.admits(labels[u], at.step) || pads(classes, labels[u])) return;
    x[u] = convert<Wide<T>>(operand<T>(walk, kTable)[at[kTable] + labels[u] * classes.stride]);
    weights[u] = weight_of<T>(args.labels, labels[u]);
  });
  guard.report();

  if constexpr (kReduces) {
    LossSums<T> sums;
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      sums.add(0, -x[u], weights[u]);
      sums.add(1, 1, weights[u]);
    }
    sums = Team(args.team).merge(sums, Cluster());
    if (threadIdx.x != 0) return;
    if (args.sums == nullptr) return write_total<T>(args, sums);
    static_cast<LossSums<T>*>(args.sums)[blockIdx.x] = sums;
  } else {
    share.for_each([&](int u, const Place<typename Walk::Offset>& at) {
      operand<T>(walk, kValues)[at[kValues]] = convert<T>(-x[u] * weights[u]);
    });
  }
}

}  // namespace strew::kernels
