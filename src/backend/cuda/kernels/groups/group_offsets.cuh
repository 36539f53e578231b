#pragma once

#include "backend/cuda/kernels/common/bad_index.cuh"
#include "backend/gpu/kernels/groups.h"

namespace strew::kernels {

// group_offsets: turns each group's first position into each position's group.
//
// Work:      thread i checks offset i, and finds the group of entry i by bisection.
// Result:    valid members even from bad offsets, since a bisection's result never falls as its
//            target rises.
// Compiled:  per Index and Label.
template <typename Index, typename Label>
__global__ void __launch_bounds__(kThreads) group_offsets(const GroupOffsetsArgs args) {
  const auto offset = [&](i64 i) {
    return convert<i64>(static_cast<const Index*>(args.offsets)[i * args.offsets_stride]);
  };
  const i64 i = i64{blockIdx.x} * kThreads + threadIdx.x;
  const auto groups = static_cast<u32>(args.table.bound);
  if (i <= groups) {
    const i64 next = i < groups ? offset(i + 1) : args.count;
    const i64 most = next >= 0 && next < args.count ? next : args.count;
    if (offset(i) < 0 || offset(i) > most) {
      TableArgs table = args.table;
      table.bound = (offset(i) < 0 || offset(i) > args.count ? args.count : most) + 1;
      report_bad_index(table, offset(i), i);
    }
  }
  if (i >= args.count) return;

  const u32 after = first_where(0, groups + 1, [&](u32 group) { return offset(group) > i; });
  const u32 group = after == 0 ? groups : after - 1;
  if (args.members != nullptr) args.members[i] = {group, static_cast<u32>(i)};
  static_cast<Label*>(args.labels)[i] = group < groups ? static_cast<i32>(group) : kNoLabel;
}

}  // namespace strew::kernels
