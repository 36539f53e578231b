// Vulkan's own kernels, declared as gpu/kernels/types.h describes.
#pragma once

#include "backend/gpu/kernels/copy.h"
#include "backend/gpu/kernels/groups.h"

namespace strew::vulkan::kernels {

using namespace strew::kernels;

/// What every shader is specialised on, ahead of its own constants.
struct CommonConstants {
  /// The threads in one.
  Constant<int> subgroup;
  /// Whether the walk has two axes, and whether its offsets need 64 bits.
  Constant<bool> matrix;
  Constant<bool> far;
  Constant<bool> keeps_float16_subnormals;
  Constant<bool> keeps_float64_subnormals;
};

/// A walk has at most 2^kMostAxes steps, and the host cuts longer ones.
inline constexpr int kMostAxes = 30;

/// Shaders have addresses rather than typed pointers, so its axes count bytes.
struct ByteWalk {
  void* first[kOperands];
  u32 count;
  u32 rank;
  DeviceAxis axes[kMostAxes];
};

/// A tile has at most 2^kMostTileAxes elements.
inline constexpr int kMostTileAxes = 14;

/// The order in which one side of a copy passes through a tile, a pack at a step. Its operands are
/// bytes into that side's memory, and bytes into the tile.
struct TileWalk {
  u32 count;
  u32 rank;
  DeviceAxis axes[kMostTileAxes];
};

/// An axis along which tiles follow one another. The last steps back, so that it is whole too.
struct TileCut {
  i64 last_start;
  i64 pitch[2];
};

struct CopyTilesArgs {
  TileWalk sides[2];
  TileCut cuts[kCuts];
  /// In the destination, from one element of a word of the source to the next.
  i64 cell_pitch;
  /// The lowest bit in which the places that neighbouring threads collect from differ.
  u32 swizzle_shift;
  u32 workgroups;
  Flag conjugate;
};

struct CopyTiles {
  static constexpr char kName[] = "copy_tiles";
  using Arguments = CopyTilesArgs;

  Constant<DType> to;
  Constant<DType> from;
  /// The elements in a pack that is read or written, and the packs that a thread moves in a tile.
  Constant<int> read;
  Constant<int> written;
  Constant<int> reads;
  Constant<int> writes;
  /// A thread collects this many packs at once, one from each element of the same words.
  Constant<int> cell;
  Constant<int> tile_words;
  Constant<Variant> variant;
};

struct LinesArgs {
  TableArgs table;
  /// From one entry to the next.
  i64 pitch[kOperands];
  u32 entries;
  /// The workgroups that share a lane.
  u32 parts;
};

struct LineConstants {
  /// Of an element, which is at most 4 bytes and takes a word of the window.
  Constant<int> size;
  Constant<DType> index_type;
  /// The entries that a thread holds, and the elements of a line that are in shared memory at once.
  Constant<int> held;
  Constant<int> window;
  Constant<bool> lenient;
};

struct GatherLines {
  static constexpr char kName[] = "gather_lines";
  using Arguments = LinesArgs;

  LineConstants lines;
};

struct ScatterLines {
  static constexpr char kName[] = "scatter_lines";
  using Arguments = LinesArgs;

  LineConstants lines;
};

struct ScatterArgs {
  TableArgs table;
  ValueArgs values;
  u32 rounds;
  u32 band_stride;
};

struct ScatterAtomic {
  static constexpr char kName[] = "scatter_atomic";
  using Arguments = ScatterArgs;

  Constant<Reduce> reduce;
  Constant<DType> table_type;
  Constant<DType> value_type;
  Constant<DType> index_type;
  Constant<bool> is_constant;
  Constant<bool> scales;
  /// Whether every value is one integer, so that bins need only count.
  Constant<bool> counting;
  Constant<bool> may_crowd;
  /// 1 stands for none.
  Constant<int> bins;
  Constant<int> unroll;
  Constant<bool> lenient;
  Constant<Variant> variant;
};

/// A list is `head` entries, whole packs that start at the walk's one step, and `tail` entries.
struct ListArgs {
  TableArgs table;
  ValueArgs values;
  i64 pitch[kOperands];
  u32 head;
  u32 packs;
  u32 tail;
  u32 rounds;
  /// The workgroups that take the same entries, each for its own window of `table.window.size`
  /// bins.
  u32 windows;
  /// A workgroup has 2^copies_log2 copies of each bin.
  u32 copies_log2;
};

struct ListConstants {
  Constant<DType> index_type;
  /// Opaque, if there are no weights.
  Constant<DType> weight_type;
  Constant<Access> weight_access;
  /// The entries in a pack, and the packs that a thread loads at once.
  Constant<int> count;
  Constant<int> unroll;
  Constant<bool> lenient;
};

struct BincountShared {
  static constexpr char kName[] = "bincount_shared";
  using Arguments = ListArgs;

  ListConstants list;
  Constant<int> bins;
  Constant<DType> table_type;
  Constant<Variant> variant;
};

struct BincountExact {
  static constexpr char kName[] = "bincount_exact";
  using Arguments = ListArgs;

  ListConstants list;
  /// Of shared memory.
  Constant<int> words;
  Constant<Variant> variant;
};

struct BincountLargest {
  static constexpr char kName[] = "bincount_largest";
  using Arguments = ListArgs;

  ListConstants list;
  Constant<bool> only_if_bad;
};

/// The members that a thread holds of a tile.
inline constexpr int kMembersHeld = 8;

/// One pass of a sort. Each of `stretches` workgroups takes `tiles` tiles of members in a row.
struct SortArgs {
  KeyArgs keys;
  Member* from;
  Member* to;
  /// For each digit, a count for each stretch and then their total.
  u32* counts;
  u32 members;
  u32 stretches;
  u32 tiles;
  u32 shift;
};

struct GroupCount {
  static constexpr char kName[] = "group_count";
  using Arguments = SortArgs;

  Constant<int> digit_bits;
  /// Whether it also makes the members, from an index of that type.
  Constant<bool> first_pass;
  Constant<DType> index_type;
  /// Members hold a value of this many bytes in place of a position, unless it is 0.
  Constant<int> carried_bytes;
};

struct GroupScan {
  static constexpr char kName[] = "group_scan";
  using Arguments = SortArgs;
};

struct GroupPlace {
  static constexpr char kName[] = "group_place";
  using Arguments = SortArgs;

  Constant<int> digit_bits;
};

struct GroupShortArgs {
  KeyArgs keys;
  Member* members;
  u32 entries;
  /// Of the threads that share an entry.
  u32 team_log2;
};

struct GroupShort {
  static constexpr char kName[] = "group_short";
  using Arguments = GroupShortArgs;

  Constant<DType> index_type;
  Constant<int> carried_bytes;
};

enum class ProbePart : u8 { Arithmetic, SubgroupOperations, SharedMemory, Atomics };

/// What the probe can ask of two floats.
inline constexpr u32 kAskSum = 0;
inline constexpr u32 kAskProduct = 1;
inline constexpr u32 kAskQuotient = 2;
inline constexpr u32 kAskIsNan = 3;
inline constexpr u32 kAskFromInt64 = 4;
inline constexpr u32 kAskToInt64 = 5;
/// The narrower float is float16 for a float32, and float32 for a float64.
inline constexpr u32 kAskWidened = 6;
inline constexpr u32 kAskNarrowed = 7;

struct Question {
  u64 ask;
  u64 a;
  u64 b;
};

struct ProbeArgs {
  TableArgs table;
  const Question* questions;
  /// A word of 8 bytes for each thread.
  void* results;
  u32 count;
  /// 1, which the compiler cannot know.
  u32 one;
};

struct Probe {
  static constexpr char kName[] = "probe";
  using Arguments = ProbeArgs;

  Constant<ProbePart> part;
  /// Of shared memory.
  Constant<int> words;
  Constant<Variant> variant;
};

}  // namespace strew::vulkan::kernels
