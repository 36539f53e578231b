// Streaming through a list of any length with a grid that just fills the device.
#pragma once

#include "backend/cuda/kernels/common/pack.cuh"
#include "backend/cuda/kernels/common/walk.cuh"
#include "backend/cuda/kernels/index/declarations.h"

namespace strew::kernels {

/// A slot of a list, and where it starts.
template <int kCount>
struct ListSlot : Slot<kCount> {
  i64 first;

  template <typename T>
  Pack<T, kCount> load(const List& list, int k) const {
    const i64 stride = list.axes[0].leap[k];
    return Slot<kCount>::load(operand<T>(list, k) + first * stride, stride);
  }
};

/// Negative integers count as larger than any other.
template <typename Index, int kCount>
auto largest_unsigned(const Pack<Index, kCount>& pack) {
  using Unsigned = Word<sizeof(Wide<Index>)>;
  Unsigned most = 0;
#pragma unroll
  for (int i = 0; i < kCount; ++i)
    most = max(most, static_cast<Unsigned>(convert<Wide<Index>>(pack[i])));
  return most;
}

/// Cuts the list into slots aligned in operand `lead`, of type Lead, and calls
/// `use(slot, fetch(slot))` on this thread's share. Several are fetched before any is used.
/// All of a block's threads make the same calls, some on slots that hold nothing.
template <int kCount, typename Lead, typename Fetch, typename Use>
void stream_list(const List& list, int lead, Fetch&& fetch, Use&& use) {
  constexpr int kRound = kMostThreads * kCount;
  const i64 head = misalignment<kCount>(operand<Lead>(list, lead));
  const i64 sweep = i64{gridDim.x} * kRound;
  for (i64 start = i64{blockIdx.x} * kRound - head; start < list.count;
       start += kListUnroll * sweep) {
    ListSlot<kCount> slot[kListUnroll];
    decltype(fetch(slot[0])) fetched[kListUnroll];
#pragma unroll
    for (int u = 0; u < kListUnroll; ++u) {
      const i64 first = start + u * sweep + threadIdx.x * kCount;
      slot[u] = {{first, list.count}, first};
      fetched[u] = fetch(slot[u]);
    }
#pragma unroll
    for (int u = 0; u < kListUnroll; ++u) use(slot[u], fetched[u]);
  }
}

}  // namespace strew::kernels
