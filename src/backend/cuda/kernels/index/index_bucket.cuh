#pragma once

#include "backend/cuda/kernels/common/walk.cuh"
#include "backend/gpu/kernels/index.h"
#include "core/buckets.h"

namespace strew::kernels {

// index_bucket: the bin of each value in a histogram.
//
// Work:      a thread loads several values, and then stores their bins.
// Compiled:  per type of bin, T and class of walk.
template <typename Bin, typename T, int kUnroll, typename Walk>
__global__ void __launch_bounds__(kThreads)
    index_bucket(const __grid_constant__ BucketArgs args, const __grid_constant__ Walk walk) {
  const auto low = bit_cast<Wide<T>>(static_cast<Word<sizeof(Wide<T>)>>(args.low.low));
  const auto high = bit_cast<Wide<T>>(static_cast<Word<sizeof(Wide<T>)>>(args.high.low));
  const Share<kUnroll, Walk> share(walk, /*repeats_last=*/true);
  T x[kUnroll];
#pragma unroll
  for (int u = 0; u < kUnroll; ++u) x[u] = operand<T>(walk, kSrc)[share[u][kSrc]];
  share.for_each([&](int u, const Place<typename Walk::Offset>& at) {
    operand<Bin>(walk, kDst)[at[kDst]] =
        static_cast<Bin>(bucket_of(convert<Wide<T>>(x[u]), low, high, args.bins));
  });
}

}  // namespace strew::kernels
