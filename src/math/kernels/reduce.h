// The kernels that reduce and scan.
#pragma once

#include "backend/vulkan/kernels/declarations.h"
#include "strew/detail/math/reduce.h"

namespace strew::math::kernels {

using namespace strew::vulkan::kernels;

/// The operands of a walk over lanes, after `kOut` and `kInput`.
inline constexpr int kSecondOut = 2;
/// A reduction's centre, or the totals of the parts of a scan.
inline constexpr int kCentre = 3;
inline constexpr int kCarries = 3;

/// The operands of a walk over a lane's packs: bytes into the input, and a count along its rows.
inline constexpr int kEntryBytes = 0;
inline constexpr int kEntryColumn = 1;

struct FoldConstants {
  Constant<Fold> fold;
  /// The elements are cast to this, and accumulated in its wide dtype.
  Constant<DType> type;
  /// Opaque, if the input is the states that an earlier launch left. So is `out_type` for that one.
  Constant<DType> in_type;
  Constant<DType> out_type;
  /// The elements in a pack, and the packs that a thread loads at once.
  Constant<int> count;
  Constant<int> unroll;
  /// Whether a row may start or end inside a pack.
  Constant<bool> ragged;
  /// Whether a team spans several subgroups.
  Constant<bool> exchanges;
  Constant<Variant> variant;
};

struct ReduceLanesArgs {
  TileWalk entries;
  TeamShape team;
  /// The workgroups that share a lane, and the packs that each takes.
  u32 parts;
  u32 part_steps;
  /// From one part's state to the next.
  i64 part_pitch;
  /// From a state's value to its tally, or from an element to its gradient.
  i64 in_distance;
  i64 out_distance;
  /// The bits of `Number`s.
  u64 divisor;
  u64 exponent;
  /// The elements along the entries' first axis.
  u32 row;
  Flag takes_root;
  Flag has_first;
  Flag has_second;
};

struct ReduceLanes {
  static constexpr char kName[] = "reduce_lanes";
  using Arguments = ReduceLanesArgs;

  FoldConstants fold;
  /// Whether a pack has one element of each of several lanes, and not several of one.
  Constant<bool> across;
  /// Whether the first results of such a pack are aligned words.
  Constant<bool> in_words;
  Constant<int> entry_axes;
};

struct ScanLanesArgs {
  TeamShape team;
  u32 parts;
  /// A tile is what a team takes at once.
  u32 part_tiles;
  u32 extent;
  Flag has_second;
  /// From one entry to the next, and for `kCarries` from one part to the next.
  i64 pitch[kOperands];
  /// From a state's value to its tally.
  i64 tally_distance;
};

struct ScanLanes {
  static constexpr char kName[] = "scan_lanes";
  using Arguments = ScanLanesArgs;

  FoldConstants fold;
  /// Whether it writes only each part's total.
  Constant<bool> totals_only;
};

}  // namespace strew::math::kernels
