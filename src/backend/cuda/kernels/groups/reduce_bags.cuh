#pragma once

#include "backend/cuda/kernels/groups/declarations.h"
#include "backend/cuda/kernels/groups/terms.cuh"
#include "backend/cuda/kernels/groups/totals.cuh"

namespace strew::kernels {

/// A bag's entries, which lie within the list even if its offsets are bad.
struct Bag {
  Bag(const BagArgs& args, i64 number, bool checks) {
    const TableArgs& offsets = args.offsets.source;
    const bool is_last = number + 1 == offsets.bound;
    const i64 first = row_in(args.offsets, number);
    const i64 next =
        is_last && !args.has_last_offset ? args.entries : row_in(args.offsets, number + 1);
    begin = static_cast<u32>(min(max(first, i64{0}), i64{args.entries}));
    end = static_cast<u32>(min(max(next, i64{begin}), i64{args.entries}));
    if (end - begin > kLong) keep_apart(args, number);
    if (!checks) return;
    check_offset(offsets, number, first, next, number == 0 ? 0 : args.entries);
    if (is_last) check_offset(offsets, number + 1, next, args.entries, args.entries);
  }

  /// Bounds the work that bad offsets cause, which could give every bag every entry. A bisection of
  /// the offsets gives every kLong-th entry to one bag, the right one if they are good. A long bag
  /// ends at the first such entry that is another's.
  void keep_apart(const BagArgs& args, i64 number) {
    const auto bags = static_cast<u32>(args.offsets.source.bound);
    for (u32 mark = (begin / kLong + 1) * kLong; mark < end; mark += kLong) {
      const auto is_past = [&](u32 bag) { return row_in(args.offsets, bag) > mark; };
      if (first_where(0, bags, is_past) != number + 1) end = mark;
    }
  }

  static constexpr u32 kLong = 1024;

  u32 begin;
  u32 end;
};

// reduce_bags: all of an embedding_bag's forward pass, in one launch.
//
// Work:      a thread reduces one pack of a bag's rows, several loaded at a time. A bag's threads
//            share the writing of its labels.
// Requires:  packs above 1 are aligned in the table and the result.
// Result:    in the order of the entries. A bad row is left out.
// Compiled:  per reducer, types, kCount, kWeighs and class of walk.
// Otherwise: group_offsets and reduce_pieces, which share a long bag among threads.
template <typename Op, typename T, typename Index, int kCount, bool kWeighs, typename Walk>
__global__ void __launch_bounds__(kThreads, kSame<Op, Max> ? 2 : 4)
    reduce_bags(const __grid_constant__ BagArgs args, const __grid_constant__ Walk walk) {
  constexpr int kUnroll = sizeof(T) * kCount < 16 || !kWeighs ? 8 : 4;
  constexpr bool kRanked = kSame<Op, Max>;
  using Total = Totals<Op, Wide<T>, kCount, kRanked>;
  using Values = Pack<T, kCount>;
  const Share<1, Walk> share(walk);
  share.for_each([&](int /*u*/, const Place<typename Walk::Offset>& at) {
    const TableArgs& source = args.rows.source;
    const i64 number = at[kIndex];
    const Bag bag(args, number, at[kPack] == 0);
    const T* const columns = in_register(operand<T>(walk, kValues) + at[kValues]);
    const auto row_at = [&](u32 entry) -> i64 {
      return load_constant(static_cast<const Index*>(args.rows.data) + entry * args.rows.stride);
    };
    const auto is_row = [&](i64 row) {
      return static_cast<u64>(row) < static_cast<u64>(source.bound);
    };

    Total total = Total::identity();
    u32 size = 0;
    for (u32 first = bag.begin; first < bag.end; first += kUnroll) {
      i64 rows[kUnroll];
#pragma unroll
      for (int u = 0; u < kUnroll; ++u) rows[u] = row_at(min(first + u, bag.end - 1));
      bool counts[kUnroll];
      Values packs[kUnroll];
      T weights[kUnroll];
#pragma unroll
      for (int u = 0; u < kUnroll; ++u) {
        counts[u] = first + u < bag.end && is_row(rows[u]) && !pads(source, rows[u]);
        if (!counts[u]) continue;
        packs[u] =
            load_constant(reinterpret_cast<const Values*>(columns + rows[u] * source.stride));
        if (kWeighs)
          weights[u] = static_cast<const T*>(args.weights)[(first + u) * args.weights_stride];
      }
#pragma unroll
      for (int u = 0; u < kUnroll; ++u) {
        if (!counts[u]) continue;
        const auto terms =
            Numbers<Wide<T>, kCount>::of([&](int i) { return convert<Wide<T>>(packs[u][i]); });
        total.add(kWeighs ? terms.times(convert<Wide<T>>(weights[u])) : terms, first + u);
        ++size;
      }
    }
    store_whole(reinterpret_cast<Values*>(operand<T>(walk, kTable) + at[kTable]),
                size == 0 ? Values{} : total.settled(Values{}, size, false, args.mean));
    if constexpr (kRanked) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        static_cast<Index*>(args.winners)[at[kTable] + i] =
            size == 0 ? kNoLabel : row_at(total.winners[i]);
      }
    }

    const bool is_last = number + 1 == args.offsets.source.bound;
    for (i64 entry = bag.begin + at[kPack]; entry < (is_last ? args.entries : bag.end);
         entry += args.packs) {
      static_cast<Index*>(args.labels)[entry] = entry < bag.end ? number : kNoLabel;
      if (entry < bag.end && !is_row(row_at(entry))) report_bad_index(source, row_at(entry), entry);
    }
    if (at[kPack] != 0) return;
    static_cast<Index*>(args.sizes)[number] = size;
    if (is_last && args.has_last_offset) static_cast<Index*>(args.sizes)[number + 1] = 0;
  });
}

}  // namespace strew::kernels
