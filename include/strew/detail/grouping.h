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

/// Bags of a table's rows, as PyTorch's `embedding_bag` has them. The lists hold one dtype, int32
/// or int64.
struct Bags {
  ConstView rows;
  /// Where each bag starts among the rows, from 0. The last ends at one more offset if there is
  /// one, and otherwise with the rows.
  ConstView offsets;
  /// `Sum`, `Mean` or `Amax`.
  Reduce reduce;
  std::optional<ConstView> weights;
  /// A row to leave out.
  std::optional<int64_t> padding;

  /// These are dense, and get each entry's bag or `kPadding`, the rows in the bag that each offset
  /// starts, and for `Amax` the row that gave each element of the result, or `kPadding`.
  View labels;
  View sizes;
  View winners;
};

/// Reduces each bag into a row of the row-major `out`, in one launch, if the device has a kernel
/// for that and the bags suit it. Returns whether it did. An empty bag gives zeros.
STREW_API bool try_reduce_bags(const View& out, const ConstView& table, const Bags& bags,
                               const Stream& stream);

}  // namespace strew::detail
