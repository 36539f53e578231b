// The kernels that sort an index into groups, and work on those.
#pragma once

#include "backend/gpu/kernels/index.h"
#include "plan/members.h"

namespace strew::kernels {

/// In a walk over the entries to sort, the counters beside `kIndex` and `kPosition`. A sort that
/// carries values has `kValues` in place of `kEntry`.
inline constexpr int kEntry = 0;
inline constexpr int kLane = 2;

/// How an index becomes a key, which holds the lane's number above `group_bits` bits of group. The
/// groups are the window's destinations, and one more for the entries to skip.
struct KeyArgs {
  TableArgs table;
  /// May be null.
  i32* labels;
  i32 group_bits;
};

struct GroupOffsetsArgs {
  /// Its bound is the number of groups.
  TableArgs table;
  const void* offsets;
  i64 offsets_stride;
  /// May be null.
  Member* members;
  void* labels;
  i64 count;
};

struct GroupOffsets {
  static constexpr char kName[] = "group_offsets";
  using Arguments = GroupOffsetsArgs;

  Constant<DType> index_type;
  Constant<DType> label_type;
  Constant<int> unroll;
};

/// The lengths that a thread takes at once.
inline constexpr int kLengthsEach = 4;

/// As in `ScanPlan`.
struct ScanArgs {
  TableArgs table;
  const void* lengths;
  i64 stride;
  i64 count;
  /// The lengths that a block takes, and the sum of each block's.
  i64 stretch;
  i64* sums;
  i64* offsets;
  Flag has_total;
};

struct ScanLengths {
  static constexpr char kName[] = "scan_lengths";
  using Arguments = ScanArgs;

  Constant<DType> index_type;
  /// Whether it writes the offsets, or the sums.
  Constant<bool> writes;
};

/// The terms of one level of a reduction: `count` members for each list and, above the first level,
/// as many totals for each lane.
struct Level {
  Member* members;
  void* totals;
  u32 count;
};

struct PieceArgs {
  Level level;
  /// Its members' groups start as all ones.
  Level next;
  /// A thread takes the pieces that start among this many members, which is at most `kPiece`.
  u32 span;
  u32 group_mask;
  u32 groups;
};

/// Where a reduction's terms come from.
enum class TermSource : u8 {
  /// A member's position is its row of the values.
  Rows,
  /// The same through a second index, or with weights.
  PickedRows,
  /// A member's position is the bits of its one value, which the sort has brought along.
  Carried,
  Constant,
  /// The pieces that the level below left. A member's position is the entries in its piece.
  Pieces,
};

/// A second index, which gives each entry's row of the values, as int32 or int64.
struct RowList {
  TableArgs source;
  const void* data;
  i64 stride;
  Flag is_long;
};

struct ReduceArgs {
  PieceArgs pieces;
  ValueArgs values;
  i64 table_pitch;
  i64 row_pitch;

  /// For `TermSource::PickedRows`. Either list may be null.
  RowList rows;
  const void* weights;
  i64 weights_stride;

  /// From one group to the next, and from one element of a pack to the next.
  i64 winner_stride;
  i64 winner_column_stride;
};

struct ReducePieces {
  static constexpr char kName[] = "reduce_pieces";
  using Arguments = ReduceArgs;

  Constant<Reduce> reduce;
  Constant<DType> table_type;
  Constant<DType> value_type;
  /// The columns that a thread takes.
  Constant<int> count;
  Constant<TermSource> source;
  /// Whether it keeps the position of each column's winner.
  Constant<bool> ranked;
  /// Opaque, if there is no second index.
  Constant<DType> rows_type;
  /// Whether values are multiplied by their weights, or else by alpha.
  Constant<bool> weighs;
  ShaderConstant<bool> scales;
  /// The terms that a thread loads at once.
  ShaderConstant<int> unroll;
  ShaderConstant<Variant> variant;
};

struct DotArgs {
  const Member* members;
  u32 entries;
  u32 groups;
  RowList rows;
  const void* values;
  const void* table;
  void* products;
  i64 table_stride;
  i64 product_stride;
  i64 packs;
  /// From one pack of a row to the next.
  i64 value_stride;
  i64 column_stride;
  i64 heads;
  /// From one head to the next, as in `DotPlan`.
  i64 head_stride[3];
  TeamShape team;
};

struct DotRows {
  static constexpr char kName[] = "dot_rows";
  using Arguments = DotArgs;

  Constant<DType> type;
  /// The elements in a pack, and the entries that a team takes at once.
  Constant<int> count;
  Constant<int> lines;
  ShaderConstant<DType> rows_type;
  /// The summaries that subgroups pass to one another, where 1 stands for none.
  ShaderConstant<int> exchanges;
  ShaderConstant<Variant> variant;
};

}  // namespace strew::kernels
