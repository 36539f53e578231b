#pragma once

#include "backend/cuda/kernels/common/hardware.cuh"
#include "backend/cuda/kernels/index/declarations.h"

namespace strew::kernels {

// index_assert: ends the context if a bad index is unraised, as PyTorch's kernels would have.
//
// Work:      one warp reads the records, which lie on the host.
// Compiled:  once.
__global__ void __launch_bounds__(kWarp) index_assert(const AssertArgs args) {
  for (int slot = static_cast<int>(threadIdx.x); slot < args.count; slot += kWarp) {
    const BadIndex& record = args.records[slot];
    if (load_fresh(&record.state) == kRecordEmpty) {
      if (slot != args.own) continue;
      __threadfence_system();  // The host sets `is_owed` before it empties the state.
      if (load_fresh(&record.is_owed) == 0) continue;
    }
    printf(
        "strew: index %lld is out of bounds for dimension %d with size %lld, and a value is "
        "leaving the GPU with nobody waiting; run with STREW_SYNC=1 to find the call\n",
        record.index, record.dim, record.bound);
    __assertfail("index out of bounds", "strew", 0, "index_assert", 1);
  }
}

}  // namespace strew::kernels
