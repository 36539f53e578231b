// What the host passes to the kernels that sort an index into groups, and work on those.
#pragma once

#include "cuda/kernels/arguments.h"

namespace strew::kernels {

/// A block sorts a tile of members, by one digit at a time.
inline constexpr int kMembersPerThread = 16;
inline constexpr int kTile = kThreads * kMembersPerThread;
inline constexpr int kDigitBits = 8;
inline constexpr int kRadix = 1 << kDigitBits;
inline constexpr int kMostPasses = 32 / kDigitBits;

/// How an index becomes a key, which holds the lane's number above `group_bits` bits of group. The
/// groups are the window's destinations, and one more for the entries to skip.
struct KeyArgs {
  TableArgs table;
  Window window;
  i32* labels;
  i32 group_bits;
  /// A key is `passes` digits of `digit_bits`.
  i32 passes;
  i32 digit_bits;
};

/// What the blocks of a sort share. It starts as zeros.
struct SortState {
  u32 is_unsorted;
  u32 tiles_started[kMostPasses];
  u32 digit_counts[kMostPasses][kRadix];
};

struct GroupReadArgs {
  KeyArgs keys;
  Member* members;
  SortState* state;
};

struct GroupSortArgs {
  const Member* from;
  Member* to;
  SortState* state;
  /// One for each tile and digit. They start as zeros.
  u32* statuses;
  u32 count;
  i32 pass;
  i32 digit_bits;
  /// Whether members that were in order from the start must still reach `to`.
  bool copies;
};

struct GroupTilesArgs {
  KeyArgs keys;
  Member* members;
  i32 entries;
  i32 lanes_per_tile;
};

struct GroupOffsetsArgs {
  TableArgs table;
  Member* members;
  i32* labels;
  i64 count;
};

/// The terms of one level of a reduction: `count` members for each list and, above the first level,
/// as many totals for each step of the walk.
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

/// Each entry's row of the values, as int32 or int64.
struct RowList {
  TableArgs source;
  const void* data;
  i64 stride;
  bool is_long;
};

struct ReduceArgs {
  PieceArgs pieces;
  /// In bytes.
  i64 table_pitch;
  i64 row_pitch;
  ValueArgs values;
  bool include_self;
  bool mean;

  /// For `Feed::PickedRows`. Either list may be null.
  RowList rows;
  const void* weights;
  i64 weights_stride;

  /// From one group to the next, and from one element of a pack to the next.
  i64 winner_stride;
  i64 winner_column_stride;
};

/// The entries that a team of `dot_rows` takes at once.
inline constexpr int kDotUnroll = 4;

struct DotArgs {
  const Member* members;
  u32 entries;
  u32 groups;
  RowList rows;
  const void* values;
  const void* table;
  void* out;
  i64 table_stride;
  i64 out_stride;
  i64 packs;
  /// From one pack of a row to the next.
  i64 value_step;
  i64 table_step;
  i64 heads;
  /// From one head to the next, as in `DotPlan`.
  i64 head_stride[3];
  TeamShape team;
};

/// The packs that a thread of `softmax_spread` takes.
inline constexpr int kSpreadUnroll = 2;

struct GroupSoftmaxArgs {
  PieceArgs pieces;
  /// In bytes, from one entry to the next.
  i64 input_pitch;
  i64 saved_pitch;
  const i32* labels;
  /// A `GroupForm` for each group and pack.
  void* forms;
  u32 packs;
  i32 pack_bits;
  bool safe;
};

}  // namespace strew::kernels
