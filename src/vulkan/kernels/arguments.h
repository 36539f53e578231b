// What the host passes to kernels. This file is both C++ and GLSL, whose std430 layout is C's.
//
// A kernel takes its own arguments and a walk. Addresses are integers, and strides count bytes.
#ifndef STREW_VULKAN_ARGUMENTS
#define STREW_VULKAN_ARGUMENTS

#ifdef __cplusplus
#include <cstdint>
namespace strew::vulkan::kernels {
#endif

/// The size of a workgroup, unless a strategy needs another.
constexpr int kUsualThreads = 256;

struct DeviceAxis {
  /// What a step along this axis adds to an address beyond the steps of the faster axes that it
  /// replaces. So an address needs only quotients. On the first axis, the stride.
  int64_t leap[4];
  /// n / extent is the high half of n * multiplier, >> shift.
  uint32_t multiplier;
  uint32_t shift;
};

/// A walk has at most 2^kMostAxes steps, and the host cuts longer ones.
constexpr int kMostAxes = 30;

struct DeviceWalk {
  int64_t first[4];
  uint32_t count;
  uint32_t rank;
  DeviceAxis axes[kMostAxes];
};

/// How the elements of a pack lie in memory: as one aligned word, side by side, or anyhow.
constexpr uint32_t kAligned = 0;
constexpr uint32_t kShifted = 1;
constexpr uint32_t kStrided = 2;

/// Sixteen bytes that hold one element or several.
struct Bits {
  uint64_t low;
  uint64_t high;
};

struct FillArgs {
  Bits pattern;
  int32_t row_length;
};

struct CopyRowsArgs {
  int64_t src_stride;
  int32_t row_length;
  uint32_t conjugate;
};

/// A tile has at most 2^kMostTileAxes elements.
constexpr int kMostTileAxes = 14;

/// The order in which one side of a copy passes through a tile, a pack at a step. Its operands are
/// bytes into that side's memory, and bytes into the tile.
struct TileWalk {
  uint32_t count;
  uint32_t rank;
  DeviceAxis axes[kMostTileAxes];
};

/// An axis along which tiles follow one another. The last steps back, so that it is whole too.
struct TileCut {
  int64_t last_start;
  int64_t stride[2];
};

struct CopyTilesArgs {
  TileWalk sides[2];
  TileCut cuts[2];
  /// In the destination, from one element of a word of the source to the next.
  int64_t cell_stride;
  /// The lowest bit in which the places that neighbouring threads collect from differ.
  uint32_t swizzle_shift;
  uint32_t workgroups;
  uint32_t conjugate;
};

/// The indexed dimension of a table.
struct TableArgs {
  int64_t bound;
  int64_t stride;
  /// The destinations that the table holds. Entries for other ones are skipped.
  int64_t window_start;
  int64_t window_size;
  uint64_t record;
  /// A host address, only ever copied.
  uint64_t op;
  int64_t padding;
  uint32_t has_padding;
  int32_t dim;
};

struct LinesArgs {
  TableArgs table;
  /// From one entry to the next.
  int64_t stride[4];
  uint32_t entries;
  /// The workgroups that share a lane.
  uint32_t parts;
};

struct ValueArgs {
  /// Stands for every value, if there are none in memory.
  Bits constant;
  Bits alpha;
  uint32_t conjugate;
  uint32_t include_self;
};

struct ScatterArgs {
  TableArgs table;
  ValueArgs values;
  uint32_t rounds;
};

/// A list is `head` entries, whole packs that start at the walk's one step, and `tail` entries.
struct ListArgs {
  TableArgs table;
  ValueArgs values;
  int64_t stride[4];
  uint32_t head;
  uint32_t packs;
  uint32_t tail;
  uint32_t rounds;
  /// The workgroups that take the same entries, each for its own window of `table.window_size`
  /// bins.
  uint32_t windows;
  /// A workgroup has 2^copies_log2 copies of each bin.
  uint32_t copies_log2;
};

struct RoundArgs {
  int64_t sums;
  int64_t table;
  int64_t stride;
  int64_t bins;
};

/// How an index becomes a key, which holds the lane's number above `group_bits` bits of group. The
/// groups are the window's destinations, and one more for the entries to skip.
struct KeyArgs {
  TableArgs table;
  /// May be null.
  int64_t labels;
  int64_t group_bits;
};

/// The members that a thread holds of a tile.
constexpr int kMembersHeld = 8;

/// One pass of a sort. Each of `stretches` workgroups takes `tiles` tiles of members in a row.
struct SortArgs {
  KeyArgs keys;
  int64_t from;
  int64_t to;
  /// For each digit, a count for each stretch and then their total.
  int64_t counts;
  uint32_t members;
  uint32_t stretches;
  uint32_t tiles;
  uint32_t shift;
};

struct GroupShortArgs {
  KeyArgs keys;
  int64_t members;
  uint32_t entries;
};

struct GroupOffsetsArgs {
  TableArgs table;
  int64_t members;
  int64_t labels;
  int64_t count;
  int64_t offsets;
  int64_t stride;
};

/// The terms of one level of a reduction: `count` members for each list and, above the first level,
/// as many totals for each element of the lanes.
struct Level {
  int64_t members;
  int64_t totals;
  int64_t count;
};

struct PieceArgs {
  Level level;
  /// Its members' groups start as all ones.
  Level next;
  /// A thread takes the pieces that start among this many members, which is at most a piece.
  uint32_t span;
  uint32_t group_mask;
  uint32_t groups;
};

struct ReduceArgs {
  PieceArgs pieces;
  ValueArgs values;
  int64_t table_stride;
  int64_t row_stride;

  /// The bound of `rows`, a second index.
  TableArgs source;
  int64_t rows;
  int64_t rows_stride;
  int64_t weights;
  int64_t weights_stride;

  /// From one group to the next, and from one element of a pack to the next.
  int64_t winner_stride;
  int64_t winner_column_stride;
};

struct DotArgs {
  int64_t members;
  TableArgs source;
  int64_t rows;
  int64_t rows_stride;
  int64_t values;
  int64_t table;
  int64_t table_stride;
  int64_t products;
  int64_t product_stride;
  /// From one pack of a row to the next.
  int64_t value_step;
  int64_t table_step;
  /// From one head to the next, as in `DotPlan`.
  int64_t head_stride[3];
  uint32_t heads;
  uint32_t packs;
  uint32_t entries;
  uint32_t groups;
  uint32_t members_log2;
  uint32_t spacing_log2;
};

struct GroupSoftmaxArgs {
  PieceArgs pieces;
  /// From one entry to the next.
  int64_t input_stride;
  int64_t saved_stride;
  int64_t labels;
  /// A finished one for each group and line.
  int64_t summaries;
  uint32_t packs;
  uint32_t pack_bits;
  uint32_t safe;
};

/// A line that several workgroups share takes two launches.
constexpr uint32_t kWholeLine = 0;
constexpr uint32_t kSummarise = 1;
constexpr uint32_t kFinish = 2;

struct SoftmaxArgs {
  int64_t extent;
  int64_t stride[3];
  /// One for each part of each line.
  int64_t summaries;
  /// A team's members lie 2^spacing_log2 threads apart, so that many teams interleave.
  uint32_t members_log2;
  uint32_t spacing_log2;
  uint32_t chunks;
  uint32_t chunks_per_part;
  uint32_t parts;
  uint32_t workgroups;
  uint32_t phase;
};

#ifdef __cplusplus
}  // namespace strew::vulkan::kernels
#endif
#endif
