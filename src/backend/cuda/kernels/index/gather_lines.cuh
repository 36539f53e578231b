#pragma once

#include "backend/cuda/kernels/common/bad_index.cuh"
#include "backend/cuda/kernels/common/stage.cuh"
#include "backend/cuda/kernels/index/declarations.h"

namespace strew::kernels {

// gather_lines: a gather whose lanes each have a dense line of the table that fits on chip.
//
// Work:      a block stages one line, and reads it for one part of the lane's entries. So global
//            memory sees no scattered access.
// Requires:  shared memory for the line and one more word.
// Result:    zero for a bad index.
// Compiled:  per word, Index and class of walk.
// Otherwise: gather_words.
template <typename T, typename Index, typename Walk>
__global__ void __launch_bounds__(kMostThreads)
    gather_lines(const GatherLinesArgs args, const __grid_constant__ Walk lanes) {
  using Offset = typename Walk::Offset;
  const Line line(lanes, static_cast<Offset>(blockIdx.x), args.entry_stride);
  IndexGuard<Index, Line<Walk>> guard(args.table, line);
  const T* const staged = stage(dynamic_shared_memory<Word128>(), line.template at<T>(kTable, 0),
                                static_cast<int>(args.table.bound));

  const auto threads = static_cast<int>(blockDim.x);
  const i64 begin = blockIdx.y * args.entries_per_part;
  const auto end = static_cast<Offset>(min(begin + args.entries_per_part, args.entries));
  auto first = static_cast<Offset>(begin + threadIdx.x);
  Index index[kLineUnroll];
  const auto fetch = [&] {
#pragma unroll
    for (int u = 0; u < kLineUnroll; ++u) {
      const Offset entry = first + u * threads;
      if (entry < end) index[u] = load_constant(line.template at<Index>(kIndex, entry));
    }
  };
  fetch();
  finish_copies();

  for (; first < end; first += kLineUnroll * threads, fetch()) {
#pragma unroll
    for (int u = 0; u < kLineUnroll; ++u) {
      const Offset entry = first + u * threads;
      if (entry >= end) break;
      i64 slot = index[u];
      store_streaming(line.template at<T>(kValues, entry),
                      guard.admits(slot, entry) ? staged[static_cast<int>(slot)] : T{});
    }
  }
  guard.report();
}

}  // namespace strew::kernels
