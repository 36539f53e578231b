#pragma once

#include "cuda/kernels/pack.cuh"
#include "cuda/kernels/walk.cuh"

namespace strew::kernels {

// copy_weave: copy_rows for a destination whose rows are too short to cut into slots, such as
// pixels of three channels. Its two fastest axes act as one row.
//
// Work:      a thread collects each slot from the source element by element, and stores one word.
//            The L1 cache joins the loads of a warp.
// Requires:  `slots` as in copy_rows. `row` walks the two axes, and is dense in the destination.
// Compiled:  per pair of types, kCount and class of walk.
// Otherwise: copy_rows, one element at a time.
template <typename To, typename From, int kCount, typename Walk>
__global__ void __launch_bounds__(kThreads)
    copy_weave(const __grid_constant__ MatrixWalk row, const __grid_constant__ Walk slots) {
  using Offset = typename Walk::Offset;
  Slot<kCount> slot[kWeaveUnroll];
  To* target[kWeaveUnroll];
  From elements[kWeaveUnroll][kCount];
  const Share<kWeaveUnroll, Walk> share(slots);
  share.for_each([&](int u, const Place<Offset>& at) {
    const int head = misalignment<kCount>(operand<To>(slots, kDst) + at[kDst]);
    const auto first = static_cast<i32>(at[kColumn] - head);
    slot[u] = {first, static_cast<i32>(row.count)};
    target[u] = operand<To>(slots, kDst) + (at[kDst] - head);
    const From* const source = operand<From>(slots, kSrc) + at[kSrc];
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      // Columns outside the row read its last element, which is cheaper than a branch.
      const u32 column = min(static_cast<u32>(first + i), static_cast<u32>(row.count) - 1);
      elements[u][i] = source[locate(row, static_cast<i32>(column))[kSrc]];
    }
  });
  share.for_each([&](int u, const Place<Offset>& /*at*/) {
    slot[u].store(target[u], Pack<To, kCount>::of([&](int i) { return elements[u][i]; }));
  });
}

}  // namespace strew::kernels
