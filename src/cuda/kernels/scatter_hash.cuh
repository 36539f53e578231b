#pragma once

#include "core/reducers.h"
#include "cuda/kernels/bad_index.cuh"

namespace strew::kernels {

// scatter_hash: gives each distinct destination a slot, so that scratch follows the entries.
//
// Work:      an entry probes its lane's table of keys until it finds or claims its destination,
//            and writes the slot's number, or -1 for a bad index, to operand kValues.
// Requires:  operand kTable is filled with kNoKey, and has more slots than a lane has entries.
// Compiled:  per Index and class of walk.
template <typename Index, typename Walk>
__global__ void __launch_bounds__(kThreads)
    scatter_hash(const HashArgs args, const __grid_constant__ Walk walk) {
  using Offset = typename Walk::Offset;
  IndexGuard<Index, Walk> guard(args.table, walk);
  const Share<1, Walk> share(walk);
  share.for_each([&](int /*u*/, const Place<Offset>& at) {
    const i64 index = guard.read(at);
    u64* const keys = operand<u64>(walk, kTable) + at[kTable];
    i64 slot = -1;
    if (guard.admits(index, at.step)) {
      for (slot = home_slot(index, args.slots);; slot = slot + 1 < args.slots ? slot + 1 : 0) {
        const auto key = static_cast<i64>(atomicCAS(
            keys + slot * args.table.stride, static_cast<u64>(kNoKey), static_cast<u64>(index)));
        if (key == kNoKey || key == index) break;
      }
    }
    operand<i32>(walk, kValues)[at[kValues]] = static_cast<i32>(slot);
  });
  guard.report();
}

}  // namespace strew::kernels
