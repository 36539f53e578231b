// A block's stretch of a mask.
#pragma once

#include "backend/cuda/kernels/common/walk.cuh"
#include "backend/cuda/kernels/common/warp.cuh"
#include "backend/gpu/kernels/mask.h"

namespace strew::kernels {

/// Calls `visit(places, truths)` on each round of the stretch. In a round a warp takes `kUnroll`
/// steps a lane, which lie in the order of (warp, u, lane). Those past the end are false.
template <int kUnroll, typename Walk, typename Visit>
void for_each_round(const Stretches& stretches, const Walk& walk, const Visit& visit) {
  using Offset = typename Walk::Offset;
  const auto begin = static_cast<Offset>(blockIdx.x * stretches.steps);
  const auto end = static_cast<Offset>(min(begin + stretches.steps, walk.count));
  const int own = static_cast<int>(threadIdx.x / kWarp) * kWarp * kUnroll + lane_number();
  for (Offset first = begin; first < end; first += kThreads * kUnroll) {
    Place<Offset> places[kUnroll];
    bool truths[kUnroll];
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) places[u] = {min(first + own + u * kWarp, end - 1), {}};
    locate(walk, places);
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      const u8 byte = operand<u8>(walk, kMask)[places[u][kMask]];
      truths[u] = byte != 0 && first + own + u * kWarp < end;
    }
    visit(places, truths);
  }
}

}  // namespace strew::kernels
