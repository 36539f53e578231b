#pragma once

#include "backend/cuda/kernels/common/bad_index.cuh"
#include "backend/cuda/kernels/common/warp.cuh"
#include "backend/gpu/kernels/groups.h"

namespace strew::kernels {

// group_offsets: turns each group's first position into each position's group.
//
// Work:      a thread checks some offsets, and finds the groups of some entries by bisection. It
//            first brackets those of its whole block.
// Result:    valid members even from bad offsets, since a bisection's result never falls as its
//            target rises.
// Compiled:  per Index and Label.
template <typename Index, typename Label, int kUnroll>
__global__ void __launch_bounds__(kThreads) group_offsets(const GroupOffsetsArgs args) {
  const auto offset = [&](i64 i) {
    return convert<i64>(static_cast<const Index*>(args.offsets)[i * args.offsets_stride]);
  };
  const auto groups = static_cast<u32>(args.table.bound);
  const i64 first = i64{blockIdx.x} * kThreads * kUnroll;
  const auto own = [&](int u) { return first + u * kThreads + threadIdx.x; };
  for (i64 i = i64{blockIdx.x} * kThreads + threadIdx.x; i <= groups;
       i += i64{gridDim.x} * kThreads) {
    check_offset(args.table, i, offset(i), i < groups ? offset(i + 1) : args.count, args.count);
  }
  if (first >= args.count) return;

  // The first offset that is past `entry`. Each lane probes one of 32 places at a time.
  const auto search = [&](i64 entry) {
    u32 low = 0;
    for (u32 left = groups + 1; left > 0;) {
      const u32 leap = left / kWarp + 1;
      const u32 probe = (lane_number() + 1) * leap;
      const bool passes = probe <= left && offset(low + probe - 1) <= entry;
      const u32 passed = __popc(__ballot_sync(kWholeWarp, passes)) * leap;
      low += passed;
      left = min(left - passed, leap - 1);
    }
    return low;
  };
  const u32 low = search(first);
  const u32 high = search(first + i64{kThreads} * kUnroll);
  u32 after[kUnroll];
  for (u32& each : after) each = low;
  for (u32 leap = 1U << (31 - __clz((high - low) | 1)); leap > 0; leap /= 2) {
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      const u32 next = after[u] + min(leap, high - after[u]);
      if (offset(max(next, 1U) - 1) <= own(u)) after[u] = next;
    }
  }
#pragma unroll
  for (int u = 0; u < kUnroll; ++u) {
    if (own(u) >= args.count) break;
    const u32 group = after[u] == 0 ? groups : after[u] - 1;
    if (args.members != nullptr) args.members[own(u)] = {group, static_cast<u32>(own(u))};
    static_cast<Label*>(args.labels)[own(u)] = group < groups ? static_cast<i32>(group) : kNoLabel;
  }
}

}  // namespace strew::kernels
