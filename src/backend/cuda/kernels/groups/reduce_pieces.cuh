#pragma once

#include "backend/cuda/kernels/groups/pieces.cuh"
#include "backend/cuda/kernels/groups/totals.cuh"

namespace strew::kernels {

inline constexpr u32 kNoPosition = ~0U;

/// Reduces one pack of values into the table, for `fold_pieces`.
template <typename Op, typename T, typename Value, int kCount, TermSource kSource, bool kRanked,
          typename Row, bool kWeighs>
struct Reduction {
  using Total = Totals<Op, Wide<T>, kCount, kRanked>;
  using Term =
      Select<kSource == TermSource::PickedRows, PickedTerm<Value, kCount, Total, Row, kWeighs>,
             kernels::Term<kSource, Value, kCount, Total>>;
  using Elements = Pack<T, kCount>;
  /// With a second index, a bad row might drop out.
  static constexpr bool kLastOnly = kSame<Op, Set> && kSource == TermSource::Rows;

  bool reads_self() const { return !kSame<Op, Set> && args.values.include_self; }
  Elements* target(u32 group) const { return row_of<Elements>(table, group, args.table_pitch); }

  void open(u32 group) {
    if (reads_self()) self = load_streaming(target(group));
  }
  Row row_at(u32 position) const {
    if constexpr (kSame<Row, u8>) return 0;
    return load_constant(static_cast<const Row*>(args.rows.data) + position * args.rows.stride);
  }
  Term term_at(u32 position, Row row) {
    if constexpr (kSource == TermSource::PickedRows) {
      return {args, values, weights, position, row, bad_position};
    } else {
      return {args, values, position};
    }
  }
  void settle(u32 group, const Total& total, u32 entries) const {
    store_whole(target(group), total.settled(self, entries, reads_self(), args.values.mean));
    if constexpr (kRanked) {
      total.name_winners(winners + group * args.winner_stride, args.winner_column_stride, self,
                         reads_self());
    }
  }

  const ReduceArgs& args;
  const Value* values;
  const Value* weights;
  T* table;
  i64* winners;
  Elements self = {};
  u32 bad_position = kNoPosition;
};

// reduce_pieces: one level of the reduction of sorted members.
//
// Work:      `fold_pieces`, with kCount columns to a thread.
// Requires:  packs above 1 are aligned in the values and the table. Fewer than 2^32 threads.
// Result:    fixed by the members alone. Elements of an empty group are not written.
// Compiled:  per reducer, types, kCount, source, kRanked, kWeighs and class of walk.
template <typename Op, typename T, typename Value, int kCount, int kSource, bool kRanked,
          typename Row, bool kWeighs, typename Walk>
__global__ void __launch_bounds__(kThreads, kRanked ? 2 : 4)
    reduce_pieces(const __grid_constant__ ReduceArgs args, const __grid_constant__ Walk lanes) {
  const auto at = own_lane(lanes);
  // As in `ReductionPlan`: the number of the lane's list, or else its offset into the weights.
  const i64 counter = reinterpret_cast<i64>(lanes.data[kIndex]) + at[kIndex];
  Reduction<Op, T, Value, kCount, TermSource{kSource}, kRanked, Row, kWeighs> reduction{
      args, in_register(operand<Value>(lanes, kValues) + at[kValues]),
      static_cast<const Value*>(args.weights) + counter,
      in_register(operand<T>(lanes, kTable) + at[kTable]),
      operand<i64>(lanes, kWinners) + at[kWinners]};
  fold_pieces<TermSource{kSource} == TermSource::Pieces>(
      args.pieces, static_cast<u32>(lanes.count),
      args.weights != nullptr ? 0 : static_cast<u32>(counter), reduction);
  if (const u32 bad = reduction.bad_position; bad != kNoPosition) {
    report_bad_index(args.rows.source, row_in(args.rows, bad), bad);
  }
}

}  // namespace strew::kernels
