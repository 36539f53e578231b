#pragma once

#include "backend/cuda/kernels/common/pack.cuh"
#include "backend/cuda/kernels/common/walk.cuh"
#include "backend/gpu/kernels/mask.h"

namespace strew::kernels {

// mask_fill: sets the elements where a mask is true.
//
// Work:      a thread loads several of the mask's bytes, and then stores. Where a row shares one,
//            a word is up to 16 bytes of it.
// Compiled:  per word and class of walk.
template <typename T, int kUnroll, typename Walk>
__global__ void __launch_bounds__(kThreads)
    mask_fill(const MaskFillArgs args, const __grid_constant__ Walk walk) {
  const Share<kUnroll, Walk> share(walk, /*repeats_last=*/true);
  u8 bytes[kUnroll];
#pragma unroll
  for (int u = 0; u < kUnroll; ++u) bytes[u] = operand<u8>(walk, kMask)[share[u][kMask]];
  const T word =
      args.value != nullptr ? *static_cast<const T*>(args.value) : leading<T>(args.pattern);
  share.for_each([&](int u, const Place<typename Walk::Offset>& at) {
    if (bytes[u] != 0) operand<T>(walk, kMasked)[at[kMasked]] = word;
  });
}

}  // namespace strew::kernels
