#pragma once

#include "backend/cuda/kernels/common/stage.cuh"
#include "backend/cuda/kernels/common/walk.cuh"

namespace strew::kernels {

// copy_runs: a concatenation of dense parts, each of which is one run of the destination.
//
// Work:      a thread makes aligned words of the destination. It finds a word's run by bisection,
//            loads aligned words from there and shifts them. Where runs meet it collects bytes.
// Requires:  no run is empty, since collecting moves on by at most one run for each byte.
// Compiled:  once.
// Otherwise: copy_parts, which takes fewer parts in a launch.
template <int kUnroll>
__global__ void __launch_bounds__(kThreads) copy_runs(const __grid_constant__ RunsArgs args) {
  u8* const dst = static_cast<u8*>(args.dst);
  const auto bytes = static_cast<i32>(args.ends[args.count - 1]);
  const auto begin_of = [&](u32 run) {
    return static_cast<i32>(run == 0 ? 0 : args.ends[run - 1]);
  };
  const auto end_of = [&](u32 run) { return static_cast<i32>(args.ends[run]); };
  const auto source = [&](u32 run, i32 byte) {
    return static_cast<const u8*>(args.src[run]) + (byte - begin_of(run));
  };
  // A warp's words are neighbours, so that most are in the run of the one before.
  const auto first_of = [&](int u) {
    const u32 warp = blockIdx.x * (kThreads / kWarp) + threadIdx.x / kWarp;
    return static_cast<i32>(16 * ((warp * kUnroll + u) * kWarp + threadIdx.x % kWarp)) -
           misalignment<16>(dst);
  };

  u32 runs[kUnroll] = {};
  Straddle words[kUnroll];
  const auto is_inside = [&](int u) {
    return first_of(u) >= 0 && first_of(u) + 16 <= end_of(runs[u]);
  };
  u32 run = 0;
#pragma unroll
  for (int u = 0; u < kUnroll; ++u) {
    const i32 first = first_of(u);
    if (first >= bytes) break;
    if (end_of(run) <= first)
      run = first_where(run, args.count, [&](u32 r) { return end_of(r) > first; });
    runs[u] = run;
    if (!is_inside(u)) continue;
    const Bounds bounds{reinterpret_cast<u64>(args.src[run]),
                        reinterpret_cast<u64>(source(run, end_of(run)))};
    words[u].load(source(run, first), 0, 16, bounds);
  }
#pragma unroll
  for (int u = 0; u < kUnroll; ++u) {
    const i32 first = first_of(u);
    if (first >= bytes) break;
    if (is_inside(u)) {
      store_whole(reinterpret_cast<Word128*>(dst + first), words[u].bytes());
      continue;
    }
    run = runs[u];
    const auto word = Pack<u8, 16>::of([&](int i) -> u8 {
      if (first + i < 0 || first + i >= bytes) return 0;
      if (first + i >= end_of(run)) ++run;
      return load_constant(source(run, first + i));
    });
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      if (first + i >= 0 && first + i < bytes) dst[first + i] = word[i];
    }
  }
}

}  // namespace strew::kernels
