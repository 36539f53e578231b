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
__global__ void __launch_bounds__(kThreads)
    gather_words(const TableArgs table, const __grid_constant__ Walk walk) {
  using Offset = typename Walk::Offset;
  constexpr int kUnroll = unroll_for(sizeof(T));
  IndexGuard<Index, Walk> guard(table, walk);

  i64 index[kUnroll];
  T word[kUnroll] = {};
  const Share<kUnroll, Walk> share(walk);
  share.for_each([&](int u, const Place<Offset>& at) { index[u] = guard.read(at); });
  share.for_each([&](int u, const Place<Offset>& at) {
    if (!guard.admits(index[u], at.step)) return;
    const Offset row = static_cast<Offset>(index[u]) * static_cast<Offset>(table.stride);
    word[u] = operand<T>(walk, kTable)[at[kTable] + row];
  });
  share.for_each([&](int u, const Place<Offset>& at) {
    store_streaming(operand<T>(walk, kValues) + at[kValues], word[u]);
  });
  guard.report();
}

}  // namespace strew::kernels
