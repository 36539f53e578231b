#pragma once

#include "backend/cuda/kernels/common/pack.cuh"
#include "backend/cuda/kernels/common/walk.cuh"

namespace strew::kernels {

// copy_rows: the copy that takes any layout, in the destination's order.
//
// Work:      a thread moves slots of kCount elements, each stored as one aligned word. The source
//            is read as words too wherever it is dense and aligned alike.
// Requires:  `slots` steps through every row's slots, counting their columns in kColumn. Unless
//            kCount is 1, the destination's rows are dense.
// Compiled:  per pair of types, kCount and class of walk. An unconverted copy's types are words.
// Otherwise: copy_tiles, for short rows, many axes, or a source that runs along another axis.
template <typename To, typename From, int kCount, int kUnroll, typename Walk>
__global__ void __launch_bounds__(kThreads)
    copy_rows(const CopyRowsArgs args, const __grid_constant__ Walk slots) {
  using Offset = typename Walk::Offset;
  To* const dst = operand<To>(slots, kDst);
  const From* const src = operand<From>(slots, kSrc);
  const auto src_stride = static_cast<Offset>(args.src_stride);

  Slot<kCount> slot[kUnroll];
  Offset target[kUnroll];
  Pack<From, kCount> pack[kUnroll];
  const Share<kUnroll, Walk> share(slots);
  share.for_each([&](int u, const Place<Offset>& at) {
    const int head = misalignment<kCount>(dst + at[kDst]);
    slot[u] = start_slot<kCount>(args.row, dst + at[kDst], at[kColumn]);
    target[u] = at[kDst] - head;
    pack[u] = slot[u].load(src + (at[kSrc] - head * src_stride), src_stride);
  });
  share.for_each([&](int u, const Place<Offset>& /*at*/) {
    slot[u].store(dst + target[u], Pack<To, kCount>::of([&](int i) {
                    return conjugate_if<To>(args.conjugate, pack[u][i]);
                  }));
  });
}

}  // namespace strew::kernels
