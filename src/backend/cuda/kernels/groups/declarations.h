// CUDA's own kernels for sorting an index into groups.
#pragma once

#include "backend/cuda/kernels/common/declarations.h"
#include "backend/gpu/kernels/groups.h"

namespace strew::kernels {

/// A block sorts a tile of members, by one digit at a time.
inline constexpr int kMembersPerThread = 16;
inline constexpr int kTile = kThreads * kMembersPerThread;
inline constexpr int kDigitBits = 8;
inline constexpr int kRadix = 1 << kDigitBits;
inline constexpr int kMostPasses = 32 / kDigitBits;

/// What the blocks of a sort share. It starts as zeros.
struct SortState {
  u32 is_unsorted;
  u32 tiles_started[kMostPasses];
  u32 digit_counts[kMostPasses][kRadix];
};

/// How a sort reads an index.
struct KeyConstants {
  Constant<DType> index_type;
  /// Members hold a value of this many bytes in place of a position, unless it is 0.
  Constant<int> carried_bytes;
  /// Whether it writes each entry's label too.
  Constant<bool> labels;
};

struct GroupReadArgs {
  KeyArgs keys;
  /// A key is `passes` digits of `digit_bits`.
  i32 passes;
  i32 digit_bits;
  Member* members;
  SortState* state;
};

struct GroupRead {
  static constexpr char kName[] = "group_read";
  using Arguments = GroupReadArgs;

  KeyConstants keys;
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
  Flag copies;
};

struct GroupSort {
  static constexpr char kName[] = "group_sort";
  using Arguments = GroupSortArgs;
};

struct GroupTilesArgs {
  KeyArgs keys;
  i32 passes;
  i32 digit_bits;
  Member* members;
  i32 entries;
  i32 lanes_per_tile;
};

struct GroupTiles {
  static constexpr char kName[] = "group_tiles";
  using Arguments = GroupTilesArgs;

  KeyConstants keys;
};

/// In a walk over bags, `kIndex` counts those and this counts the packs of each.
inline constexpr int kPack = 3;

/// As in `BagPlan`. The offsets' bound is the number of bags.
struct BagArgs {
  RowList rows;
  RowList offsets;
  const void* weights;
  i64 weights_stride;
  void* labels;
  void* sizes;
  void* winners;
  u32 entries;
  i64 packs;
  Flag has_last_offset;
  Flag mean;
};

struct ReduceBags {
  static constexpr char kName[] = "reduce_bags";
  using Arguments = BagArgs;

  Constant<Reduce> reduce;
  Constant<DType> type;
  Constant<DType> index_type;
  /// The columns that a thread takes.
  Constant<int> count;
  Constant<bool> weighs;
};

}  // namespace strew::kernels
