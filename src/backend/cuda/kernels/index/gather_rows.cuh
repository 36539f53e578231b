#pragma once

#include "backend/cuda/kernels/common/bad_index.cuh"
#include "backend/cuda/kernels/common/stage.cuh"
#include "backend/cuda/kernels/index/declarations.h"

namespace strew::kernels {

/// The first `count` bytes of `a`, and then the rest of `b`.
inline Word128 spliced(Word128 a, const Word128& b, int count) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const u32 from_a = __funnelshift_lc(~0U, 0, max(8 * (count - 4 * i), 0));
    a.parts[i] = (a.parts[i] & from_a) | (b.parts[i] & ~from_a);
  }
  return a;
}

// gather_rows: a gather of rows whose width or alignment rules out wide words.
//
// Work:      a thread makes aligned words of the output, each from one row or from the end of one
//            and the start of the next. It loads aligned words, and shifts them.
// Requires:  a walk over bytes, along rows of 16 or more that are dense in the table. The output is
//            dense, so operand kValues counts a row's columns instead.
// Result:    zero for a bad index.
// Compiled:  per Index and class of walk.
// Otherwise: gather_words.
template <typename Index, typename Walk>
__global__ void __launch_bounds__(kThreads)
    gather_rows(const GatherRowsArgs args, const __grid_constant__ Walk walk) {
  using Offset = typename Walk::Offset;
  IndexGuard<Index, Walk> guard(args.table, walk);
  u8* const out = operand<u8>(walk, kValues);
  const auto count = static_cast<Offset>(walk.count);
  const auto first_of = [&](int u) {
    const Offset word = (static_cast<Offset>(blockIdx.x) * kRowsUnroll + u) * kThreads +
                        static_cast<int>(threadIdx.x);
    return 16 * word - misalignment<16>(out);
  };

  // Each word's first and last byte, within the output.
  Place<Offset> ends[2 * kRowsUnroll];
  i64 index[2 * kRowsUnroll];
#pragma unroll
  for (int e = 0; e < 2 * kRowsUnroll; ++e) {
    ends[e] = {min(max(first_of(e / 2) + e % 2 * 15, Offset{0}), count - 1), {}};
  }
  locate(walk, ends);
#pragma unroll
  for (int e = 0; e < 2 * kRowsUnroll; ++e) index[e] = guard.read(ends[e]);

  Straddle rows[2 * kRowsUnroll];
  int split[kRowsUnroll];  // Where the row of the last byte starts in the word.
#pragma unroll
  for (int u = 0; u < kRowsUnroll; ++u) {
    const Offset first = first_of(u);
    if (first >= count) break;
    const auto load = [&](int e, int begin, int end) {
      if (begin >= end || !guard.admits(index[e], ends[e].step)) return;
      const Offset row = static_cast<Offset>(index[e]) * static_cast<Offset>(args.table.stride);
      rows[e].load(operand<u8>(walk, kTable) + (ends[e][kTable] + row + (first - ends[e].step)),
                   begin, end, args.bounds);
    };
    const auto begin = static_cast<int>(ends[2 * u].step - first);
    const auto last = static_cast<int>(ends[2 * u + 1].step - first);
    split[u] = static_cast<int>(max(last - ends[2 * u + 1][kValues], static_cast<Offset>(begin)));
    load(2 * u, begin, split[u]);
    load(2 * u + 1, split[u], last + 1);
  }

#pragma unroll
  for (int u = 0; u < kRowsUnroll; ++u) {
    const Offset first = first_of(u);
    if (first >= count) break;
    const Word128 word = spliced(rows[2 * u].bytes(), rows[2 * u + 1].bytes(), split[u]);
    Slot<16>(first, count).store(out + first, bit_cast<Pack<u8, 16>>(word));
  }
  guard.report();
}

}  // namespace strew::kernels
