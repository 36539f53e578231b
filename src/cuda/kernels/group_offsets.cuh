#pragma once

#include "cuda/kernels/bad_index.cuh"
#include "cuda/kernels/group_arguments.h"

namespace strew::kernels {

// group_offsets: turns each group's first position into each position's group.
//
// Work:      thread i checks offset i, and finds the group of entry i by bisection.
// Result:    valid members even from bad offsets, since a bisection's result never falls as its
//            target rises.
// Compiled:  per Index.
template <typename Index>
__global__ void __launch_bounds__(kThreads)
    group_offsets(const GroupOffsetsArgs args, const __grid_constant__ List list) {
  const auto offset = [&](i64 i) {
    return convert<i64>(operand<Index>(list, kIndex)[i * list.axes[0].leap[kIndex]]);
  };
  const i64 i = i64{blockIdx.x} * kThreads + threadIdx.x;
  if (i < list.count) {
    const i64 next = i + 1 < list.count ? offset(i + 1) : args.count;
    const i64 most = next >= 0 && next < args.count ? next : args.count;
    if (offset(i) < 0 || offset(i) > most) {
      TableArgs table = args.table;
      table.bound = (offset(i) < 0 || offset(i) > args.count ? args.count : most) + 1;
      report_bad_index(table, offset(i), i);
    }
  }
  if (i >= args.count) return;

  const auto groups = static_cast<u32>(list.count - 1);
  const u32 after = first_where(0, groups + 1, [&](u32 group) { return offset(group) > i; });
  const u32 group = after == 0 ? groups : after - 1;
  args.members[i] = {group, static_cast<u32>(i)};
  args.labels[i] = group < groups ? static_cast<i32>(group) : kNoLabel;
}

}  // namespace strew::kernels
