// An index sorted into groups, as every backend stores it. GPU kernels include this file too.
#pragma once

#include "core/element.h"

namespace strew {

/// One entry of an index. In a list of members, those of one group are neighbours and ascend by
/// position. A group at or past the bound holds entries to skip.
struct alignas(8) Member {
  u32 group;
  u32 position;
};

/// Where each entry is labelled with its group, this marks one that has none.
inline constexpr i32 kNoLabel = -1;

/// A group of 2 * kPiece values or more is cut every kPiece values from its start, and its last
/// piece takes the remainder too. The pieces' totals are then reduced in the same way. This is part
/// of the order that docs/semantics.md promises for repeatable results.
inline constexpr int kPiece = 64;

/// In a walk over the lanes of a reduction, after `kValues`, `kIndex` and `kTable`.
inline constexpr int kWinners = 3;

/// In a walk over the entries to sort, the counters beside `kIndex` and `kPosition`. A sort that
/// carries values has `kValues` in place of `kEntry`.
inline constexpr int kEntry = 0;
inline constexpr int kLane = 2;

/// The destinations that a table holds. Entries for other ones are skipped.
struct Window {
  i64 start;
  i64 size;

  bool holds(i64 index) const { return static_cast<u64>(index - start) < static_cast<u64>(size); }
};

/// Where a reduction's terms come from.
enum class Feed : u8 {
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

/// The words of an exact sum of float32, of which the last holds flags.
/// 277 bits span float32, and the rest hold carries.
inline constexpr int kLimbs = 10;
inline constexpr int kExactWords = kLimbs + 1;

}  // namespace strew
