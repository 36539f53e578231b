#pragma once

#include "backend/cuda/kernels/common/bad_index.cuh"

namespace strew::kernels {

// gather_words: the gather that takes any layout.
//
// Work:      a thread moves a few words, all loaded before any is stored. Where lanes share their
//            index a word is up to 16 bytes of a row, and a warp reads the row in whole sectors.
// Result:    zero for a bad index.
// Compiled:  per word, Index and class of walk.
template <typename T, typename Index, int kUnroll, typename Walk>
__global__ void __launch_bounds__(kThreads, 4)  // Grants the registers to load all at once.
    gather_words(const TableArgs table, const __grid_constant__ Walk walk) {
  using Offset = typename Walk::Offset;
  IndexGuard<Index, Walk> guard(table, walk);

  // With branches, the compiler would wait for each index in turn.
  const Share<kUnroll, Walk> share(walk, /*repeats_last=*/true);
  const T* from[kUnroll];
  bool valid[kUnroll];
#pragma unroll
  for (int u = 0; u < kUnroll; ++u) {
    const Place<Offset>& at = share[u];
    i64 index = guard.read(at);
    valid[u] = guard.admits(index, at.step);
    const auto row = static_cast<Word<sizeof(Offset)>>(static_cast<u64>(index) * table.stride);
    from[u] = in_register(operand<T>(walk, kTable) + static_cast<Offset>(at.offset[kTable] + row));
  }
  T word[kUnroll];
#pragma unroll
  for (int u = 0; u < kUnroll; ++u) word[u] = valid[u] ? load_constant(from[u]) : T{};
  share.for_each([&](int u, const Place<Offset>& at) {
    store_streaming(operand<T>(walk, kValues) + at[kValues], word[u]);
  });
  guard.report();
}

}  // namespace strew::kernels
