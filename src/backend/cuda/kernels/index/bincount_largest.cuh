#pragma once

#include "backend/cuda/kernels/common/team.cuh"
#include "backend/cuda/kernels/index/list.cuh"

namespace strew::kernels {

/// A summary for `Team::merge`.
template <typename Unsigned>
struct Largest {
  Unsigned value[1] = {};

  void add(Unsigned other) { value[0] = max(value[0], other); }
  void merge(const Largest& other) { add(other.value[0]); }
  void merge_in_warp(const Team& team) {
    team.reduce_in_warp(value, [](Unsigned a, Unsigned b) { return max(a, b); });
  }
};

// bincount_largest: finds the number of bins and any negative value in one pass.
//
// Work:      values are compared as unsigned, so that negative ones beat all others.
// Requires:  `result` is zero, and the shared memory of `Team::merge`.
// Compiled:  per Index and kCount.
template <typename Index, int kCount>
__global__ void __launch_bounds__(kMostThreads)
    bincount_largest(const LargestArgs args, const __grid_constant__ List list) {
  if (args.only_if != nullptr && args.only_if->state == kRecordEmpty) return;
  const auto fetch = [&](const ListSlot<kCount>& slot) {
    return slot.template load<Index>(list, 0);
  };
  Largest<Word<sizeof(Wide<Index>)>> own;
  stream_list<kCount, Index>(list, 0, fetch, [&](const auto& /*slot*/, const auto& pack) {
    own.add(largest_unsigned(pack));
  });

  static_assert(kMostThreads == 1 << 10);
  const Team block({.members_log2 = 10, .spacing_log2 = 0});
  const auto largest = static_cast<Wide<Index>>(block.merge(own, Cluster()).value[0]);
  if (threadIdx.x == 0) atomicMax(args.result, static_cast<u64>(largest));
}

}  // namespace strew::kernels
