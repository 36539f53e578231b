// CUDA's own kernels for gather, scatter and bincount.
#pragma once

#include "backend/cuda/kernels/common/declarations.h"
#include "backend/gpu/kernels/index.h"

namespace strew::kernels {

/// The words that a thread of `gather_rows` makes.
inline constexpr int kRowsUnroll = 2;

struct GatherRowsArgs {
  TableArgs table;
  Bounds bounds;
};

struct GatherRows {
  static constexpr char kName[] = "gather_rows";
  using Arguments = GatherRowsArgs;

  Constant<DType> index_type;
};

/// The entries of a line that a thread loads at once, in a gather or a scatter.
inline constexpr int kLineUnroll = 8;
inline constexpr int kLineThreads = 512;

struct GatherLinesArgs {
  TableArgs table;
  i64 entry_stride[kOperands];
  i64 entries;
  i64 entries_per_part;
};

struct GatherLines {
  static constexpr char kName[] = "gather_lines";
  using Arguments = GatherLinesArgs;

  Constant<DType> type;
  Constant<DType> index_type;
};

struct ScatterLinesArgs {
  TableArgs table;
  ValueArgs values;
  i64 entry_stride[kOperands];
  i32 entries;
  i32 members_log2;
  i32 mark_words;
};

struct ScatterLines {
  static constexpr char kName[] = "scatter_lines";
  using Arguments = ScatterLinesArgs;

  Constant<Reduce> reduce;
  Constant<DType> table_type;
  Constant<DType> value_type;
  Constant<DType> index_type;
  Constant<bool> mean;
};

/// The entries of each lane of a scatter.
struct EntryArgs {
  TableArgs table;
  ValueArgs values;
  i64 stride[kOperands];
  i32 count;
};

/// How a kernel reduces whole groups, a pack of `count` lanes at a time.
struct TotalConstants {
  Constant<Reduce> reduce;
  Constant<DType> table_type;
  Constant<DType> value_type;
  Constant<DType> index_type;
  Constant<int> count;
};

/// The most entries in a lane of `scatter_short`, which has a bit for each.
inline constexpr int kShortLane = 64;

struct ScatterShortArgs {
  EntryArgs entries;
  /// The lanes that threads go through before the next entry.
  u32 faster_lanes;
};

struct ScatterShort {
  static constexpr char kName[] = "scatter_short";
  using Arguments = ScatterShortArgs;

  TotalConstants totals;
};

/// The most entries that a thread of `scatter_owned` reads.
inline constexpr int kOwnedEach = 16;

struct ScatterOwnedArgs {
  EntryArgs entries;
  /// The steps that share an index, and the slabs that they are cut into.
  u32 packs;
  u32 slabs;
  i32 slab_log2;
  /// In shared memory, the warps' counters follow the list, and the pieces' totals follow those.
  i32 list_bytes;
  i32 key_bits;
};

struct ScatterOwned {
  static constexpr char kName[] = "scatter_owned";
  using Arguments = ScatterOwnedArgs;

  TotalConstants totals;
};

/// The blocks of a scatter that take turns along one stretch of its walk.
inline constexpr int kTurns = 8;

struct HotScatterArgs {
  TableArgs table;
  ValueArgs values;
  /// If not null, it says whether another kernel has done the work.
  const u32* unless;
  u32 band_stride;
  /// How many times a thread takes `unroll` steps.
  i32 rounds;
  i32 slots_log2;
  /// Whether a warp holds enough entries for a crowd.
  Flag may_crowd;
  Flag prefetches;
  /// Whether the warps of a block work far apart.
  Flag spreads;
};

struct ScatterAtomic {
  static constexpr char kName[] = "scatter_atomic";
  using Arguments = HotScatterArgs;

  Constant<Reduce> reduce;
  Constant<DType> table_type;
  Constant<DType> value_type;
  Constant<DType> index_type;
  Constant<int> count;
  Constant<int> unroll;
  Constant<bool> is_constant;
  Constant<bool> ragged;
};

/// The blocks of `scatter_stage` that a multiprocessor could hold, and the cells that a thread
/// settles at once.
inline constexpr int kStageBlocks = 4;
inline constexpr int kStageCells = 8;
inline constexpr int kStageAxes = 4;

template <typename Offset>
struct StageArgs {
  HotScatterArgs scatter;
  /// As in `Stage`.
  DeviceWalk<Offset, kStageAxes> cells;
  /// The elements to clear.
  i32 totals;
};

struct ScatterStage {
  static constexpr char kName[] = "scatter_stage";
  using Arguments = StageArgs<i64>;

  Constant<DType> out_type;
  ScatterAtomic scatter;
};

/// The slots that a thread loads at once from a list, with `kMostThreads` to a block.
inline constexpr int kListUnroll = 4;

struct BincountArgs {
  TableArgs table;
  /// What an entry adds, if there are no weights.
  i64 constant;
  /// A block has 2^copies_log2 copies of each bin.
  i32 copies_log2;
};

struct BincountShared {
  static constexpr char kName[] = "bincount_shared";
  using Arguments = BincountArgs;

  Constant<DType> table_type;
  Constant<DType> weight_type;
  Constant<DType> index_type;
  Constant<int> count;
  Constant<bool> weighted;
};

struct BincountExact {
  static constexpr char kName[] = "bincount_exact";
  using Arguments = BincountArgs;

  Constant<DType> weight_type;
  Constant<DType> index_type;
  Constant<int> count;
};

/// A partition deals the sectors of a table to windows in turn, and sorts each tile by window.
inline constexpr int kWindows = kWarp;
inline constexpr int kSectorBins = 8;
inline constexpr int kPartitionThreads = 512;
inline constexpr int kPartitionBlocks = 2;
inline constexpr int kPartitionTile = 4096;

struct PartitionArgs {
  TableArgs table;
  /// What an entry adds, if there are no weights.
  i64 constant;
  /// For each entry, its bin's place in its window, and its weight.
  u16* places;
  float* weights;
  /// For each tile, where each window's entries end.
  u16* ends;
  /// Whether the list suited a partition. If not, the rest is unwritten.
  u32* is_done;
  i32 tiles;
  i32 window_bins;
};

struct BincountPartition {
  static constexpr char kName[] = "bincount_partition";
  using Arguments = PartitionArgs;

  Constant<DType> weight_type;
  Constant<DType> index_type;
  Constant<bool> weighted;
};

struct BincountWindows {
  static constexpr char kName[] = "bincount_windows";
  using Arguments = PartitionArgs;

  Constant<DType> table_type;
  Constant<bool> weighted;
};

struct LargestArgs {
  u64* result;
  /// Unless this is null, the search is made only if it holds a bad index.
  const BadIndex* only_if;
};

struct BincountLargest {
  static constexpr char kName[] = "bincount_largest";
  using Arguments = LargestArgs;

  Constant<DType> index_type;
  Constant<int> count;
};

struct AssertArgs {
  const BadIndex* records;
  i32 count;
  /// The caller's record.
  i32 own;
};

struct IndexAssert {
  static constexpr char kName[] = "index_assert";
  using Arguments = AssertArgs;
};

}  // namespace strew::kernels
