#pragma once

#include "backend/cuda/kernels/common/pack.cuh"
#include "backend/cuda/kernels/common/walk.cuh"
#include "backend/gpu/kernels/index.h"
#include "core/reducers.h"

namespace strew::kernels {

// scatter_settle: ends a staged scatter, rounding each accumulator into the output once.
//
// Work:      a step is kCount neighbouring accumulators that share an index, and so a count.
// Requires:  counts, for a mean or without include_self. Packs above 1 are aligned on both sides.
// Result:    elements that no entry named are not written, so another stream may update them.
// Compiled:  per reducer, T, kCount and class of walk.
template <typename Op, typename T, int kCount, int kUnroll, typename Walk>
__global__ void __launch_bounds__(kThreads)
    scatter_settle(const ValueArgs args, const __grid_constant__ Walk cells) {
  using Offset = typename Walk::Offset;
  using Totals = Pack<Wide<T>, kCount>;
  using Elements = Pack<T, kCount>;
  const i64* const counts = operand<i64>(cells, kCounts);

  Elements* target[kUnroll];
  Elements self[kUnroll];
  Totals totals[kUnroll];
  i64 count[kUnroll];
  const Share<kUnroll, Walk> share(cells);
  share.for_each([&](int u, const Place<Offset>& at) {
    count[u] = counts != nullptr ? counts[at[kCounts]] : 1;
    target[u] = reinterpret_cast<Elements*>(operand<T>(cells, kOut) + at[kOut]);
    self[u] = *target[u];
    totals[u] = *reinterpret_cast<const Totals*>(operand<Wide<T>>(cells, kTotals) + at[kTotals]);
  });

  share.for_each([&](int u, const Place<Offset>& /*at*/) {
    if (count[u] == 0) return;
    // Without counts, an untouched accumulator shows that no entry came.
    const auto untouched = [&](int i) {
      return counts == nullptr && is_identity<Op>(totals[u][i]);
    };
    bool named = false;
#pragma unroll
    for (int i = 0; i < kCount; ++i) named |= !untouched(i);
    if (!named) return;
    store_whole(target[u], Elements::of([&](int i) {
                  return untouched(i) ? self[u][i]
                                      : settle<Op>(self[u][i], totals[u][i], count[u],
                                                   args.include_self, args.mean);
                }));
  });
}

}  // namespace strew::kernels
