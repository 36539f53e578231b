#pragma once

#include "backend/cuda/kernels/common/walk.cuh"
#include "backend/gpu/kernels/copy.h"
#include "plan/repeats.h"

namespace strew::kernels {

// pad_gradient: the gradient of a pad that reflects or replicates.
//
// Work:      a thread loads the one term of several elements. For an element near an edge, it then
//            takes the whole sum instead.
// Compiled:  per T and class of walk.
template <typename T, int kUnroll, typename Walk>
__global__ void __launch_bounds__(kThreads)
    pad_gradient(const __grid_constant__ PadGradientArgs args, const __grid_constant__ Walk walk) {
  const T* const grad = operand<T>(walk, kSrc);
  const auto coordinates_at = [&](const Place<typename Walk::Offset>& at) {
    return reinterpret_cast<i64>(walk.data[kCoordinates]) + at[kCoordinates];
  };
  const Share<kUnroll, Walk> share(walk, /*repeats_last=*/true);
  bool is_plain[kUnroll];
  T terms[kUnroll];
#pragma unroll
  for (int u = 0; u < kUnroll; ++u) {
    is_plain[u] = true;
#pragma unroll
    for (const PaddedAxis& axis : args.axes) {
      const i32 at = coordinate_along(axis, coordinates_at(share[u]));
      is_plain[u] &= at >= axis.plain && at < axis.plain_end;
    }
    terms[u] = is_plain[u] ? load_constant(grad + share[u][kSrc]) : T{};
  }
  share.for_each([&](int u, const Place<typename Walk::Offset>& at) {
    operand<T>(walk, kDst)[at[kDst]] =
        is_plain[u] ? convert<T>(Wide<T>{0} + convert<Wide<T>>(terms[u]))
                    : sum_of_repeats(args.axes, coordinates_at(at), grad, at[kSrc]);
  });
}

}  // namespace strew::kernels
