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

/// A longer group counts as this long in a sum of lengths, which then cannot overflow.
inline constexpr u32 kLongestLength = 1U << 31;

/// A group of 2 * kPiece values or more is cut every kPiece values from its start, and its last
/// piece takes the remainder too. The pieces' totals are then reduced in the same way. This is part
/// of the order that docs/semantics.md promises for repeatable results.
inline constexpr int kPiece = 64;

}  // namespace strew
