#pragma once

#include "cuda/kernels/bad_index.cuh"

namespace strew::kernels {

// gather_words: the gather that takes any layout.
//
// Work:      a thread moves a few words, all loaded before any is stored. Where lanes share their
//            index a word is up to 16 bytes of a row, and a warp reads the row in whole sectors.
// Result:    zero for a bad index.
// Compiled:  per word, Index and class of walk.
template <typename T, typename Index, typename Walk>
__global__ void __launch_bounds__(kThreads, 4)  // Grants the registers to load all at once.
    gather_words(const TableArgs table, const __grid_constant__ Walk walk) {
  using Offset = typename Walk::Offset;
  constexpr int kUnroll = unroll_for(sizeof(T));
  IndexGuard<Index, Walk> guard(table, walk);

  // Steps past the end repeat the last. With branches, the compiler would wait for each index in
  // turn.
  const Offset first =
      static_cast<Offset>(blockIdx.x) * (kThreads * kUnroll) + static_cast<int>(threadIdx.x);
  Place<Offset> at[kUnroll];
#pragma unroll
  for (int u = 0; u < kUnroll; ++u)
    at[u] = {min(first + u * kThreads, static_cast<Offset>(walk.count) - 1), {}};
  locate(walk, at);

  const T* from[kUnroll];
  bool valid[kUnroll];
#pragma unroll
  for (int u = 0; u < kUnroll; ++u) {
    const i64 index = guard.read(at[u]);
    const auto row = static_cast<Word<sizeof(Offset)>>(static_cast<u64>(index) * table.stride);
    from[u] = pinned(operand<T>(walk, kTable) + static_cast<Offset>(at[u].offset[kTable] + row));
    valid[u] = guard.admits(index, at[u].step);
  }
  T word[kUnroll];
#pragma unroll
  for (int u = 0; u < kUnroll; ++u) word[u] = valid[u] ? load_constant(from[u]) : T{};
#pragma unroll
  for (int u = 0; u < kUnroll; ++u) {
    if (first + u * kThreads < static_cast<Offset>(walk.count))
      store_streaming(operand<T>(walk, kValues) + at[u][kValues], word[u]);
  }
  guard.report();
}

}  // namespace strew::kernels
