#pragma once

#include "backend/cuda/kernels/common/bad_index.cuh"
#include "backend/cuda/kernels/index/declarations.h"
#include "backend/cuda/kernels/index/exact_sum.cuh"
#include "backend/cuda/kernels/index/hot_slots.cuh"

namespace strew::kernels {

/// All the work of scatter_atomic.
template <typename Op, typename T, typename Value, typename Index, int kCount, int kUnroll,
          bool kConstant, bool kRagged, typename Walk>
void reduce_atomically(const HotScatterArgs& args, const Walk& walk) {
  using Offset = typename Walk::Offset;
  T* const table = operand<T>(walk, kTable);
  const Value* const source = operand<Value>(walk, kValues);
  const auto count = static_cast<Offset>(walk.count);
  IndexGuard<Index, Walk> guard(args.table, walk);
  Crowds<Op, Offset> crowds;
  const HotSlots<Op, T, kCount, Offset> slots(args.slots_log2);
  // The slots cost instructions. So only a round's first steps always try them, and the others
  // while one of the last few of those found its destination there.
  constexpr int kPatience = 8;
  int patience = 0;
  // No offset is this low, and each lane has its own.
  const auto nowhere = static_cast<Offset>((u64{1} << (8 * sizeof(Offset) - 1)) + threadIdx.x);

  // A block's warps take turns with those of a few other blocks, and may work far apart, so that
  // short runs of a sorted index do not seem popular.
  constexpr int kRound = kWarp * kUnroll;
  const u32 turn = blockIdx.x % kTurns;
  const auto own_warp = static_cast<Offset>(threadIdx.x / kWarp);
  const auto first_block = static_cast<Offset>(blockIdx.x - turn);
  const Offset warp = args.spreads ? own_warp * gridDim.x + first_block
                                   : first_block * (kThreads / kWarp) + own_warp * kTurns;
  Offset first = (warp * args.rounds + turn) * kRound + lane_number();
  for (int round = 0; round < args.rounds; ++round, first += kTurns * kRound) {
    // Steps past the end read the last one again, which is cheaper than a branch.
    Place<Offset> at[kUnroll];
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) at[u] = {min(first + u * kWarp, count - 1), {}};
    locate(walk, at);
    i64 index[kUnroll];
    Pack<Value, kCount> pack[kUnroll];
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      index[u] = guard.read(at[u]);
      if constexpr (kRagged) {  // The padding gets the row's last value again.
        pack[u] = Pack<Value, kCount>::of(
            [&](int i) { return load_streaming(source + at[u][kValues] + min(i, kCount - 2)); });
      } else {
        pack[u] = read_values<kCount>(args.values, kConstant, source + at[u][kValues]);
      }
    }

    Offset offset[kUnroll];
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      guard.admits(index[u], at[u].step);
      const auto row = static_cast<Word<sizeof(Offset)>>(index[u] - args.table.window.start);
      const bool counts = first + u * kWarp < count && holds(args.table.window, index[u]);
      offset[u] = counts ? at[u].offset[kTable] + row * args.table.stride : nowhere;
    }
    if (args.prefetches && patience <= 0) {
#pragma unroll
      for (const Offset each : offset) {
        if (each != nowhere) prefetch(table + each);
      }
    }

    Numbers<T, kCount> values[kUnroll];
#pragma unroll
    for (int u = kUnroll - 1; u >= 0; --u) {
      if constexpr (kSame<T, i64> && kSame<Wide<Value>, float>) {
        const BandTerm term(convert<float>(pack[u][0]));
        values[u] = {term.count};
        if (offset[u] != nowhere) offset[u] += static_cast<Offset>(term.band * args.band_stride);
      } else {
        values[u] = prepared<Op, T>(args.values, pack[u]);
      }
      // A thread's consecutive steps with one destination become one.
      if (u + 1 == kUnroll || offset[u] != offset[u + 1]) continue;
      values[u] = values[u].template reduced<Op>(values[u + 1]);
      offset[u + 1] = nowhere;
    }

#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      bool live = offset[u] != nowhere;
      // A warp's stores to one address are one request already.
      if constexpr (!kSame<Op, Set>) live &= !args.may_crowd || crowds.merge(offset[u], values[u]);
      // Ties within a warp are only neighbours, and crowds there are merged already.
      const bool absorbed =
          live && (u == 0 || patience > 0) && slots.absorb(offset[u], values[u], !args.may_crowd);
      if (live && !absorbed) reduce_global<Op>(table + offset[u], values[u]);
      if (u == 0) patience = __any_sync(kWholeWarp, absorbed) ? kPatience : patience - 1;
    }
  }
  slots.flush(table);
  guard.report();
}

// scatter_atomic: the scatter that takes any layout, with no scratch and in one launch.
//
// Work:      a step is kCount neighbouring values with one index, converted to T and reduced into
//            the table by one atomic operation. `Set` stores words instead. Values for one
//            destination are first combined in a thread, in a warp, and in a block's hot slots.
//            Floats go into a table of int64 as bands.
// Requires:  T is a wide type, or anything for `Set`. Packs above 1 are aligned in the table,
//            and in the values unless kRagged. Then a row is one short of a pack.
//            Shared memory for the slots, and a multiple of kTurns blocks. Any padding index lies
//            outside the bound.
// Result:    depends on the order of arrival, unless the reduction commutes exactly.
// Compiled:  per reducer, types, kCount, kConstant, kRagged and class of walk.
// Otherwise: bincount_shared for a sum into few bins, and a sort for many wide rows.
template <typename Op, typename T, typename Value, typename Index, int kCount, int kUnroll,
          bool kConstant, bool kRagged, typename Walk>
__global__ void __launch_bounds__(kThreads)
    scatter_atomic(const HotScatterArgs args, const __grid_constant__ Walk walk) {
  if (args.unless != nullptr && *args.unless != 0) return;
  reduce_atomically<Op, T, Value, Index, kCount, kUnroll, kConstant, kRagged>(args, walk);
}

}  // namespace strew::kernels
