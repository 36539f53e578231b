// Plans for sorting an index into groups, and for reducing rows by them.
#pragma once

#include "plan/index.h"
#include "plan/members.h"
#include "strew/grouping.h"

namespace strew {

/// The most entries that a scatter sorts at once. The bits of a repeatable result depend on it.
inline constexpr int64_t kChunk = int64_t{1} << 25;

/// Fills `members` from one list.
struct GroupPlan {
  /// One axis, over operands `kIndex` and `kPosition`.
  Walk list;
  /// Whether the list holds each group's first position, and one past the last group's, rather
  /// than each entry's group.
  bool holds_offsets;
  /// Its bound is the number of groups.
  TableAxis table;
  std::optional<int64_t> padding;
  Member* members;
  int64_t count;
};

/// A list with one element for each entry. Null data stands for no list.
struct EntryList {
  Operand data;
  int64_t stride = 0;

  explicit operator bool() const { return data.address != 0; }
  void* at(int64_t position) const { return data.at(position * stride); }
};

/// A scatter whose index is sorted already. Operand `kIndex` is a counter that numbers the lanes'
/// lists of members, and `kWinners` is null unless they are wanted.
struct ReductionPlan : ScatterPlan {
  const Member* members = nullptr;
  /// The bits of `Member::group` that count.
  uint32_t group_mask = UINT32_MAX;
  /// Each entry's row of the values, which `source` bounds. Otherwise a position is a row.
  EntryList rows = {};
  TableAxis source = {};
  /// In the dtype of the values.
  EntryList weights = {};
  int64_t winner_stride = 0;

  bool has_winners() const { return lanes.operands[kWinners].address != 0; }
};

GroupPlan plan_groups(const char* op, const ConstView& list, bool holds_offsets, int64_t size,
                      std::optional<int64_t> padding, const View& members);

ReductionPlan plan_reduction(const char* op, const View& out, int dim, const ConstView& members,
                             const ConstView& src, const GroupOptions& options);

}  // namespace strew
