#pragma once

#include "cuda/kernels/list.cuh"
#include "cuda/kernels/team.cuh"

namespace strew::kernels {

// bincount_largest: finds the number of bins and any negative value in one pass.
//
// Work:      values are compared as unsigned, so that negative ones beat all others.
// Requires:  `result` is zero.
// Compiled:  per Index and kCount.
template <typename Index, int kCount>
__global__ void __launch_bounds__(kMostThreads)
    bincount_largest(const LargestArgs args, const __grid_constant__ List list) {
  if (args.only_if != nullptr && args.only_if->state == BadIndex::kEmpty) return;
  using Unsigned = Word<sizeof(Wide<Index>)>;
  const auto larger = [](Unsigned a, Unsigned b) { return a > b ? a : b; };
  const auto fetch = [&](const ListSlot<kCount>& slot) {
    return slot.template load<Index>(list, 0);
  };
  Unsigned most[1] = {};
  stream_list<kCount, Index>(list, 0, fetch, [&](const auto& /*slot*/, const auto& pack) {
    most[0] = larger(most[0], largest_unsigned(pack));
  });

  static_assert(kMostThreads == kWarp * kWarp);
  __shared__ Unsigned of_warps[kWarp];
  const Team warp({.members_log2 = 5, .spacing_log2 = 0});
  warp.reduce_in_warp(most, larger);
  if (lane_number() == 0) of_warps[threadIdx.x / kWarp] = most[0];
  __syncthreads();
  most[0] = of_warps[lane_number()];
  warp.reduce_in_warp(most, larger);
  const auto largest = static_cast<Wide<Index>>(most[0]);
  if (threadIdx.x == 0) atomicMax(args.result, static_cast<u64>(largest));
}

}  // namespace strew::kernels
