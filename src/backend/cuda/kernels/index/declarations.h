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

/// The blocks of a scatter that take turns along one stretch of its walk.
inline constexpr int kTurns = 8;

struct HotScatterArgs {
  TableArgs table;
  ValueArgs values;
  /// How many times a thread takes `unroll` steps.
  i32 rounds;
  i32 slots_log2;
  /// Whether a warp holds enough entries for a crowd.
  Flag may_crowd;
  Flag prefetches;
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
