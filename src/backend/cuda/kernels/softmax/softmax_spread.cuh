#pragma once

#include "backend/cuda/kernels/common/pack.cuh"
#include "backend/cuda/kernels/common/walk.cuh"
#include "backend/cuda/kernels/softmax/softmax.cuh"
#include "backend/gpu/kernels/softmax.h"

namespace strew::kernels {

// softmax_spread: the second half of a softmax of groups, which maps each element with its form.
//
// Work:      a step is one pack of one entry, in the order of memory. Only the forms are read at
//            random, and they are few enough to come from the cache.
// Requires:  packs above 1 are aligned. The output may be an input.
// Result:    an entry with no group is masked: 0, or -inf as a logarithm.
// Compiled:  per form, T, kCount and class of walk.
template <bool kLog, bool kBackward, typename T, int kCount, int kUnroll, typename Walk>
__global__ void __launch_bounds__(kThreads)
    softmax_spread(const __grid_constant__ GroupSoftmaxArgs args,
                   const __grid_constant__ Walk cells) {
  using Form = GroupForm<FormOf<kLog, kBackward, T, T, kCount>>;
  using Elements = Pack<T, kCount>;
  const Share<kUnroll, Walk> share(cells, /*repeats_last=*/true);
  const auto pack_of = [&](int k, int u) {
    return reinterpret_cast<Elements*>(operand<T>(cells, k) + share[u][k]);
  };

  i32 labels[kUnroll];
  Elements inputs[kUnroll];
  Elements saveds[kUnroll];
#pragma unroll
  for (int u = 0; u < kUnroll; ++u) {
    labels[u] = load_constant(args.labels + (share[u][kSerial] >> args.pack_bits));
    inputs[u] = load_streaming(pack_of(kInput, u));
    saveds[u] = kBackward ? load_streaming(pack_of(kSaved, u)) : inputs[u];
  }

  Elements results[kUnroll];
#pragma unroll
  for (int u = 0; u < kUnroll; ++u) {
    results[u] =
        Elements::of([](int /*l*/) { return kLog && !kBackward ? -infinity<Wide<T>>() : 0; });
    if (labels[u] == kNoLabel) continue;
    const u32 pack = share[u][kSerial] & ((1U << args.pack_bits) - 1);
    const Form form = static_cast<const Form*>(args.summaries)[i64{labels[u]} * args.packs + pack];
    results[u] = Elements::of([&](int l) {
      return form(l, convert<Wide<T>>(inputs[u][l]), convert<Wide<T>>(saveds[u][l]));
    });
  }
  share.for_each([&](int u, const auto& /*at*/) { store_whole(pack_of(kOut, u), results[u]); });
}

}  // namespace strew::kernels
