#pragma once

#include "backend/cuda/kernels/common/bad_index.cuh"

namespace strew::kernels {

// index_ravel: adds one coordinate's part to each entry's offset.
//
// Work:      a thread loads several indices and offsets, and then stores the sums.
// Result:    -1, which is padding, for a bad index in this launch or an earlier one.
// Compiled:  per type of offset, Index, kAdds, kDivides and class of walk.
template <typename Out, typename Index, int kUnroll, bool kAdds, bool kDivides, typename Walk>
__global__ void __launch_bounds__(kThreads)
    index_ravel(const RavelArgs args, const __grid_constant__ Walk walk) {
  IndexGuard<Index, Walk, /*kMayPad=*/false> guard(args.axis, walk);
  Out* const offsets = operand<Out>(walk, kValues);
  const Share<kUnroll, Walk> share(walk, /*repeats_last=*/true);
  i64 index[kUnroll];
  i64 before[kUnroll];
#pragma unroll
  for (int u = 0; u < kUnroll; ++u) {
    index[u] = guard.read(share[u]);
    before[u] = kAdds ? offsets[share[u][kValues]] : args.origin;
  }
  share.for_each([&](int u, const Place<typename Walk::Offset>& at) {
    i64 coordinate = index[u];
    const bool valid = guard.admits(coordinate, at.step) && before[u] != -1;
    if constexpr (kDivides) coordinate = coordinate / args.divisor % args.extent;
    offsets[at[kValues]] = valid ? static_cast<Out>(before[u] + coordinate * args.axis.stride) : -1;
  });
  guard.report();
}

}  // namespace strew::kernels
