#pragma once

#include "backend/cuda/kernels/index/destination.cuh"

namespace strew::kernels {

// scatter_short: a scatter whose lanes have few entries, in one launch and with no scratch.
//
// Work:      a thread to a pack of an entry. It compares its index with all the lane's others, and
//            the first of those that are equal reduces them all.
// Requires:  at most kShortLane entries. Packs above 1 are aligned in the values and the table.
// Result:    in the documented order.
// Compiled:  per `TotalConstants` and class of walk.
// Otherwise: scatter_owned.
template <typename Op, typename T, typename Value, typename Index, int kCount, typename Walk>
__global__ void __launch_bounds__(kThreads, sizeof(Wide<T>) * kCount <= 4 ? 8 : 4)
    scatter_short(const __grid_constant__ ScatterShortArgs args,
                  const __grid_constant__ Walk lanes) {
  using Offset = typename Walk::Offset;
  const EntryArgs& entries = args.entries;
  const u32 step = blockIdx.x * kThreads + threadIdx.x;
  const u32 row = step / args.faster_lanes;
  const auto own = static_cast<Offset>(row % entries.count);
  const u32 lane = step % args.faster_lanes + row / entries.count * args.faster_lanes;
  if (lane >= lanes.count) return;

  const Line line(lanes, static_cast<Offset>(lane), entries.stride);
  IndexGuard<Index, Line<Walk>> guard(entries.table, line);
  const i64 given = guard.read(locate(line, own));
  const auto values = values_at<Value, kCount>(entries.values, line, own);
  i64 slot = given;
  if (pads(entries.table, given) || !guard.admits(slot, own)) return guard.report();
  const Destination<Op, T, Value, kCount, Walk> destination(entries, line, slot);

  // An index that wraps has two spellings.
  const i64 other = given < 0 ? slot : slot - entries.table.wrap;
  u64 equals = 0;
#pragma unroll 8
  for (int entry = entries.count - 1; entry >= 0; --entry) {
    const i64 index = guard.read(locate(line, static_cast<Offset>(entry)));
    equals = 2 * equals + (index == given || index == other ? 1 : 0);
  }
  if (__ffsll(equals) - 1 != own) return;
  const int count = __popcll(equals);
  const auto next = [&] {
    equals &= equals - 1;
    return __ffsll(equals) - 1;
  };
  auto total = decltype(destination)::Total::identity();
  total.add(prepared<Op, Wide<T>>(entries.values, values));
  destination.settle(destination.template reduce<4>(count - 1, next, total), count);
}

}  // namespace strew::kernels
