// The kernels that sort and search. A key is an unsigned number that orders as its element does.
#pragma once

#include "backend/vulkan/kernels/declarations.h"

namespace strew::math::kernels {

using namespace strew::vulkan::kernels;

/// The operands of a walk over lanes, after `kOut` and `kInput`: the result's positions, and those
/// that an earlier launch chose.
inline constexpr int kOutPositions = 2;
inline constexpr int kInPositions = 3;

/// The keys that a thread holds, as a power of two.
inline constexpr int kKeysLog2 = 3;

struct SortLanesArgs {
  /// From one entry to the next.
  i64 pitch[kOperands];
  u32 extent;
  /// A lane is cut into `parts` of `part_size` entries, and each leaves its first `kept`.
  u32 parts;
  u32 part_size;
  u32 kept;
  /// Of the room that each lane has in a workgroup's shared memory.
  u32 room_log2;
  Flag descends;
  Flag has_positions;
};

struct SortLanes {
  static constexpr char kName[] = "sort_lanes";
  using Arguments = SortLanesArgs;

  Constant<DType> type;
  /// Whether it first drops the entries that cannot be kept.
  Constant<bool> selects;
};

/// The stages of a long sort. Between them, members are sorted by their `group`.
enum class KeyStage : u8 { LowKeys, HighKeys, LaneKeys, Deliver };

struct SortKeysArgs {
  i64 pitch[kOperands];
  Member* members;
  /// Of a lane's entries, as a `DeviceAxis` divides by it.
  DeviceAxis lane;
  u32 extent;
  u32 count;
  u32 kept;
  Flag descends;
};

struct SortKeys {
  static constexpr char kName[] = "sort_keys";
  using Arguments = SortKeysArgs;

  Constant<DType> type;
  Constant<KeyStage> stage;
};

/// The operand of a search's walk that is its row's first sorted element.
inline constexpr int kSortedRow = 2;

struct SearchArgs {
  i64 pitch;
  u32 extent;
  Flag counts_equals;
};

struct Search {
  static constexpr char kName[] = "search";
  using Arguments = SearchArgs;

  Constant<DType> type;
  Constant<DType> out_type;
};

}  // namespace strew::math::kernels
