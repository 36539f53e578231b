// What the host passes to kernels, and the sizes that both must agree on.
//
// A kernel takes its own arguments and then a walk, if it needs one, with the operands' addresses.
#pragma once

#include "core/element.h"
#include "plan/bad_index.h"
#include "plan/members.h"
#include "plan/operands.h"

namespace strew::kernels {

inline constexpr int kWarp = 32;
/// One round of the banks of shared memory.
inline constexpr int kBankBytes = 128;
inline constexpr int kMostThreads = 1024;
/// The block size of kernels whose threads work alone.
inline constexpr int kThreads = 256;
/// In blocks.
inline constexpr int kLargestCluster = 16;

/// Steps that a thread loads before it uses any, so that a multiprocessor has the 32 KB or more in
/// flight that hide the latency of memory.
constexpr int unroll_for(int bytes_per_step) { return bytes_per_step < 4 ? 8 : 4; }

/// The same for kernels that stream through a list, with `kMostThreads` to a block.
inline constexpr int kListUnroll = 4;

struct alignas(16) Word128 {
  u32 parts[4];
};

/// Divides by a multiplication. It is exact while the dividend times the divisor is below 2^31.
struct Divisor {
  explicit Divisor(i64 divisor)
      : value(static_cast<i32>(divisor)), multiplier(static_cast<u32>((1LL << 31) / divisor + 1)) {}

  int quotient(int n) const { return static_cast<int>(u64{2U * n} * multiplier >> 32); }

  i32 value;
  u32 multiplier;
};

/// The addresses from a view's lowest byte up to, but not including, `end`. A kernel may read any
/// of them, so that it can load whole words and ignore what lies between the elements.
struct Bounds {
  u64 begin;
  u64 end;

  bool hold(const void* first, const void* last) const {
    return reinterpret_cast<u64>(first) >= begin && reinterpret_cast<u64>(last) <= end;
  }
};

struct DeviceAxis {
  /// What a step along this axis adds to an offset beyond the steps of the faster axes that it
  /// replaces. So an offset needs only quotients, and no remainders. On the first axis, the stride.
  i64 leap[kOperands];
  /// n / extent is the high half of n * multiplier, >> shift, in the walk's width.
  u64 multiplier;
  i64 shift;
};

/// A `Walk` of at most `kCapacity` axes whose count and offsets fit in `OffsetType`. A smaller
/// capacity is a prefix of a larger one. Capacities up to 2 are padded with unit axes.
template <typename OffsetType, int kCapacity>
struct DeviceWalk {
  using Offset = OffsetType;
  static constexpr int kAxes = kCapacity;

  void* data[kOperands];
  i64 count;
  i64 rank;
  DeviceAxis axes[kCapacity];
};

using List = DeviceWalk<i64, 1>;
using MatrixWalk = DeviceWalk<i32, 2>;
using ShortWalk = DeviceWalk<i32, 12>;
/// More axes would mean more than 2^48 steps.
using AnyWalk = DeviceWalk<i64, 48>;

/// A tile is cut from at most two axes.
inline constexpr int kCuts = 2;

/// The destination's rows. Where it has no dense ones, each element is a row.
struct Row {
  i64 length;
  /// Whether a row may share its first or last sector with bytes that are not written.
  bool shares_first;
  bool shares_last;
};

/// The indexed dimension of a table.
struct TableArgs {
  i64 bound;
  i64 stride;
  BadIndex* record;
  /// A host address, only ever copied.
  const char* op;
  i32 dim;
  bool has_padding;
  i64 padding;

  bool pads(i64 index) const { return has_padding && index == padding; }
};

struct GatherRowsArgs {
  TableArgs table;
  Bounds bounds;
};

inline constexpr int kRowsUnroll = 2;

struct GatherLinesArgs {
  TableArgs table;
  i64 entry_stride[kOperands];
  i64 entries;
  i64 entries_per_part;
};

struct ValueArgs {
  /// Stands for every value, if operand `kValues` is null.
  Word128 constant;
  Word128 alpha;
  bool has_alpha;
  bool conjugate;
};

struct ScatterArgs {
  TableArgs table;
  Window window;
  ValueArgs values;
  /// How many times a thread takes `unroll_for` steps.
  i32 rounds;
  i32 slots_log2;
  /// Whether a warp holds enough entries for a crowd.
  bool may_crowd;
  bool prefetches;
};

/// The blocks of a scatter that take turns along one stretch of its walk.
inline constexpr int kTurns = 8;
/// The lanes of a warp that must have one destination for merging them to pay.
inline constexpr int kCrowd = 4;

inline constexpr int kLineThreads = 512;
/// The entries of a line that a thread loads at once, in a gather or a scatter.
inline constexpr int kLineUnroll = 8;

struct LinesArgs {
  TableArgs table;
  ValueArgs values;
  i64 entry_stride[kOperands];
  i32 entries;
  i32 members_log2;
  i32 mark_words;
  bool include_self;
};

struct SettleArgs {
  bool include_self;
  bool mean;
};

struct BincountArgs {
  TableArgs table;
  /// What an entry adds, if there are no weights.
  i64 constant;
  /// A block has 2^copies_log2 copies of each bin.
  i32 copies_log2;
};

struct RoundArgs {
  const i64* sums;
  float* table;
  i64 stride;
  i64 bins;
};

struct LargestArgs {
  u64* result;
  /// Unless this is null, the search is made only if it holds a bad index.
  const BadIndex* only_if;
};

/// How a block's threads form teams. A team's members lie 2^spacing_log2 threads apart, so that
/// many teams interleave.
struct TeamShape {
  i32 members_log2;
  i32 spacing_log2;
};

}  // namespace strew::kernels
