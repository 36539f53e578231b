#pragma once

#include "backend/cuda/kernels/common/pack.cuh"
#include "backend/cuda/kernels/common/walk.cuh"

namespace strew::kernels {

// copy_parts: several small copies and fills in one launch.
//
// Work:      a block finds its part by bisection. A thread loads several words, and then stores
//            them.
// Compiled:  per word.
// Otherwise: a copy or a fill for each part.
template <typename T, int kUnroll>
__global__ void __launch_bounds__(kThreads) copy_parts(const __grid_constant__ PartsArgs args) {
  const auto is_later = [&](u32 i) { return args.parts[i].first_block > blockIdx.x; };
  const PartArgs& part = args.parts[first_where(0, args.count, is_later) - 1];
  const u32 steps = part.extent[0] * part.extent[1] * part.extent[2];
  const u32 first = (blockIdx.x - part.first_block) * kThreads * kUnroll + threadIdx.x;
  const auto* const src = static_cast<const T*>(part.src);

  T words[kUnroll];
  i32 places[kUnroll] = {};
#pragma unroll
  for (int u = 0; u < kUnroll; ++u) {
    u32 step = min(first + u * kThreads, steps - 1);
    i32 from = 0;
#pragma unroll
    for (int d = 0; d < kPartAxes; ++d) {
      const auto at = static_cast<i32>(d + 1 < kPartAxes ? step % part.extent[d] : step);
      places[u] += at * part.dst_stride[d];
      from += at * part.src_stride[d];
      step /= part.extent[d];
    }
    words[u] = src != nullptr ? src[from] : leading<T>(args.pattern);
  }
#pragma unroll
  for (int u = 0; u < kUnroll; ++u) {
    if (first + u * kThreads < steps) static_cast<T*>(part.dst)[places[u]] = words[u];
  }
}

}  // namespace strew::kernels
