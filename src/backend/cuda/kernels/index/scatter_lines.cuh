#pragma once

#include "backend/cuda/kernels/common/bad_index.cuh"
#include "backend/cuda/kernels/common/warp.cuh"
#include "backend/cuda/kernels/index/atomics.cuh"
#include "backend/cuda/kernels/index/declarations.h"

namespace strew::kernels {

// scatter_lines: a scatter whose lanes each have a line of the table that fits on chip.
//
// Work:      a team of whole warps reduces a lane's entries into shared memory, and then settles
//            the line in order. So global memory sees no atomic and no scattered access.
// Requires:  shared memory for each team's totals and marks. A mark is a count for a mean, and
//            otherwise a bit. T has 8 bytes at most, and is a plain word for `Set`.
// Result:    as scatter_atomic's. Elements that no entry named are not written.
// Compiled:  per reducer, types, kMean and class of walk.
template <typename Op, typename T, typename Value, typename Index, bool kMean, typename Walk>
__global__ void __launch_bounds__(kLineThreads)
    scatter_lines(const ScatterLinesArgs args, const __grid_constant__ Walk lanes) {
  using Offset = typename Walk::Offset;
  using Total = Wide<T>;
  constexpr int kUnroll = kLineUnroll;
  const auto bound = static_cast<int>(args.table.bound);
  const int members = 1 << args.members_log2;
  const int member = static_cast<int>(threadIdx.x) & (members - 1);
  const int teams = static_cast<int>(blockDim.x) >> args.members_log2;
  const int team = static_cast<int>(threadIdx.x) >> args.members_log2;

  Total* const totals = dynamic_shared_memory<Total>() + team * bound;
  u32* const marks = reinterpret_cast<u32*>(dynamic_shared_memory<Total>() + teams * bound) +
                     team * args.mark_words;
  // Neighbours have their bits in different words, so that they do not wait for one another.
  const auto word_of = [&](int i) { return marks + (i & (args.mark_words - 1)); };
  const auto bit_of = [&](int i) { return 1U << (i >> (__ffs(args.mark_words) - 1)); };
  for (int i = member; i < bound; i += members) totals[i] = Op::template identity<Total>();
  for (int i = member; i < args.mark_words; i += members) marks[i] = 0;
  __syncthreads();

  const Offset lane = static_cast<Offset>(blockIdx.x) * teams + team;
  const Line line(lanes, lane, args.entry_stride);
  IndexGuard<Index, Line<Walk>, /*kMayPad=*/false> guard(args.table, line);
  const bool is_constant = lanes.data[kValues] == nullptr;
  const int entries = lane < lanes.count ? args.entries : 0;
  Crowds<Op, int> crowds;
  for (int first = member; first - member < entries; first += members * kUnroll) {
    i64 index[kUnroll];
    Pack<Value, 1> value[kUnroll] = {};
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      const int entry = first + u * members;
      if (entry >= entries) break;
      index[u] = convert<i64>(load_streaming(line.template at<Index>(kIndex, entry)));
      value[u] = read_values<1>(args.values, is_constant, line.template at<Value>(kValues, entry));
    }
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      const int entry = first + u * members;
      const bool valid = entry < entries && guard.admits(index[u], entry);
      const int to = valid ? static_cast<int>(index[u]) : ~lane_number();
      auto number = prepared<Op, Total>(args.values, value[u]);
      if (kMean && valid) atomicAdd(marks + to, 1U);
      if (!crowds.merge(to, number) || !valid) continue;
      reduce_shared<Op>(totals + to, number[0]);
      if (!kMean) atomicOr(word_of(to), bit_of(to));
    }
  }
  guard.report();
  __syncthreads();

  const bool reads_self = !kSame<Op, Set> && args.values.include_self;
  const auto element = [&](int i) {
    return operand<T>(lanes, kTable) +
           (line.start[kTable] + i * static_cast<Offset>(args.table.stride));
  };
  for (int first = member; first < bound; first += members * kUnroll) {
    T self[kUnroll] = {};
    u32 mark[kUnroll];
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      const int i = first + u * members;
      mark[u] = i >= bound ? 0 : (kMean ? marks[i] : *word_of(i) & bit_of(i));
      if (mark[u] != 0 && reads_self) self[u] = load_streaming(element(i));
    }
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      const int i = first + u * members;
      if (mark[u] == 0) continue;
      store_streaming(element(i), settle<Op>(self[u], totals[i], mark[u], reads_self, kMean));
    }
  }
}

}  // namespace strew::kernels
