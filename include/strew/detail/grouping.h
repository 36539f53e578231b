// A grouping in memory that its host owns. It is exported, but may change in any release.
#pragma once

#include "strew/grouping.h"

namespace strew::detail {

/// Two dense lists with an element for each entry, of 8 bytes and of int32.
struct GroupingMemory {
  View members;
  View index;
};

struct STREW_API GroupingAccess {
  /// Throws if a grouping cannot be so large. Ask before allocating its memory.
  static void check_size(int64_t size, int64_t entries);

  /// These fill `memory`, as `Grouping::of_index` and `Grouping::of_offsets` do their own.
  static void sort_index(const GroupingMemory& memory, const ConstView& index, int64_t size,
                         std::optional<int64_t> padding, const Stream& stream);
  static void expand_offsets(const GroupingMemory& memory, const ConstView& offsets,
                             const Stream& stream);

  /// From memory that one of those has filled.
  static Grouping borrow(const ConstView& members, const ConstView& index, int64_t size) {
    return {members, index, size};
  }
  static const ConstView& members(const Grouping& grouping) { return grouping.members_; }
};

/// Gives the dense int64 `offsets` 0, and then the running sums of `lengths`. A negative length is
/// a bad index of `op`, which is a string literal, and so is a sum other than any `total`.
STREW_API void scan_lengths(const char* op, const View& offsets, const ConstView& lengths,
                            std::optional<int64_t> total, const Stream& stream);

}  // namespace strew::detail
