#pragma once

#include "backend/cuda/kernels/common/pack.cuh"
#include "backend/cuda/kernels/common/walk.cuh"

namespace strew::kernels {

// fill_rows: writes a pattern to any layout.
//
// Work:      a thread stores slots of kCount words, whole but for those at a row's ends.
// Requires:  as copy_rows.
// Compiled:  per word, kCount and class of walk. The value is a run-time argument.
// Otherwise: the driver's memset, for one run of equal bytes.
template <typename T, int kCount, int kUnroll, typename Walk>
__global__ void __launch_bounds__(kThreads)
    fill_rows(const FillArgs args, const __grid_constant__ Walk slots) {
  using Offset = typename Walk::Offset;
  const auto pack = leading<Pack<T, kCount>>(args.pattern);
  const Share<kUnroll, Walk> share(slots);
  share.for_each([&](int /*u*/, const Place<Offset>& at) {
    T* const address = operand<T>(slots, kDst) + at[kDst];
    start_slot<kCount>(args.row, address, at[kColumn])
        .store(address - misalignment<kCount>(address), pack);
  });
}

}  // namespace strew::kernels
