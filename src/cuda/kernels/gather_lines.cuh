#pragma once

#include "cuda/kernels/bad_index.cuh"
#include "cuda/kernels/stage.cuh"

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
  const Place<Offset> at = locate(lanes, static_cast<Offset>(blockIdx.x));
  const auto bound = static_cast<int>(args.table.bound);
  const T* const line =
      stage(dynamic_shared_memory<Word128>(), operand<T>(lanes, kTable) + at[kTable], bound);
  const auto along = [&](int k, Offset entry) {
    return at[k] + entry * static_cast<Offset>(args.entry_stride[k]);
  };
  const auto read_index = [&](Offset entry) {
    return load_constant(operand<Index>(lanes, kIndex) + along(kIndex, entry));
  };

  const auto threads = static_cast<int>(blockDim.x);
  const i64 begin = blockIdx.y * args.entries_per_part;
  const auto end = static_cast<Offset>(min(begin + args.entries_per_part, args.entries));
  auto first = static_cast<Offset>(begin + threadIdx.x);
  Index index[kLineUnroll];
  const auto fetch = [&] {
#pragma unroll
    for (int u = 0; u < kLineUnroll; ++u) {
      if (first + u * threads < end) index[u] = read_index(first + u * threads);
    }
  };
  fetch();
  finish_copies();

  Offset bad_entry = -1;
  for (; first < end; first += kLineUnroll * threads, fetch()) {
#pragma unroll
    for (int u = 0; u < kLineUnroll; ++u) {
      const Offset entry = first + u * threads;
      if (entry >= end) break;
      const bool valid = static_cast<Word<sizeof(Index)>>(index[u]) < static_cast<u32>(bound);
      if (!valid) bad_entry = entry;
      store_streaming(operand<T>(lanes, kValues) + along(kValues, entry),
                      valid ? line[static_cast<int>(index[u])] : T{});
    }
  }
  if (bad_entry >= 0) {
    report_bad_index(args.table, read_index(bad_entry),
                     reinterpret_cast<i64>(lanes.data[kPosition]) + along(kPosition, bad_entry));
  }
}

}  // namespace strew::kernels
