// Plans for sorting an index into groups, and for working on those.
#pragma once

#include "plan/index.h"
#include "plan/members.h"
#include "plan/softmax.h"
#include "strew/detail/grouping.h"

namespace strew {

/// The most entries that a scatter sorts at once. The bits of a repeatable result depend on it.
inline constexpr int64_t kChunk = int64_t{1} << 25;
/// The most destinations that one sort tells apart.
inline constexpr int64_t kMostGroups = INT32_MAX;
/// The most entries in a grouping.
inline constexpr int64_t kMostMembers = (int64_t{1} << 30) - 1;

/// Fills `members` and `labels` from one list.
struct GroupPlan {
  /// One axis, over operands `kIndex` and `kPosition`.
  Walk list;
  /// Whether the list holds each group's first position, and one past the last group's, rather
  /// than each entry's group.
  bool holds_offsets;
  /// Its bound is the number of groups.
  TableAxis table;
  /// Null if only the labels of offsets are wanted.
  Member* members;
  /// Each entry's group, or `kNoLabel`. They are dense, and int32 if there are members.
  Operand labels;
  int64_t count;
};

/// Turns lengths into offsets, of which there is one more.
struct ScanPlan {
  /// As in `GroupPlan`.
  Walk list;
  /// A negative length is a bad index, and with `has_total` so is a sum other than the bound.
  TableAxis table;
  bool has_total;
  int64_t* offsets;
};

/// What a `GroupPlan` has filled.
struct Groups {
  const Member* members;
  const i32* labels;
  int64_t entries;
  int64_t size;
};

Groups groups_of(const Grouping& grouping);

/// A list with one element for each entry. Null data stands for no list.
struct EntryList {
  Operand data;
  int64_t stride = 0;

  static EntryList of(const std::optional<ConstView>& list) {
    return list ? EntryList{Operand(*list), stride_of(*list, 0)} : EntryList{};
  }

  explicit operator bool() const { return data.address != 0; }
  void* at(int64_t position) const { return data.at(position * stride); }
};

/// A scatter whose index is sorted already. Operand `kIndex` is a counter that numbers the lanes'
/// lists of members. With weights there is one list, and it gives each lane's offset into them
/// instead. `kWinners` is null unless they are wanted.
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

  int64_t lists() const { return weights ? 1 : index_lanes(); }
  bool has_winners() const { return lanes.operands[kWinners].address != 0; }
};

/// The entries lie `along`, and each of the `lines` has a softmax for every group.
struct GroupSoftmaxPlan : SoftmaxPlan {
  Groups groups;

  DType dtype() const { return lines.operands[kOut].dtype; }
};

/// For each entry, the dot product of its group's row of the table and its own row of the values.
struct DotPlan {
  /// One axis, along the rows of operands `kValues` and `kTable`.
  Walk columns;
  /// An entry has a product for each step. The stride of `kIndex` is that of the output.
  Axis heads;
  Groups groups;
  int64_t table_stride;
  /// Each entry's row of the values, which `source` bounds and strides.
  EntryList rows;
  TableAxis source;
  EntryList out;

  DType dtype() const { return out.data.dtype; }
};

/// As in `detail::Bags`.
struct BagPlan {
  /// One axis, along the rows of `kValues` and of the result, which is `kTable`.
  Walk columns;
  int64_t bags;
  int64_t entries;
  Reduce reduce;
  /// `source` bounds and strides the rows, and has the padding.
  EntryList rows;
  TableAxis source;
  EntryList offsets;
  bool has_last_offset;
  EntryList weights;
  void* labels;
  void* sizes;
  void* winners;

  DType dtype() const { return columns.operands[kTable].dtype; }
};

GroupPlan plan_groups(const ConstView& list, bool holds_offsets, int64_t size,
                      std::optional<int64_t> padding, const detail::GroupingMemory& memory);

ScanPlan plan_scan(const char* op, const View& offsets, const ConstView& lengths,
                   std::optional<int64_t> total);

ReductionPlan plan_reduction(const char* op, const View& out, int dim, const Grouping& grouping,
                             const ConstView& src, const ReduceGroupsOptions& options);

BagPlan plan_bags(const View& out, const ConstView& table, const detail::Bags& bags);

DotPlan plan_dot(const View& out, const Grouping& grouping, const ConstView& table,
                 const ConstView& src, const ConstView& rows);

}  // namespace strew
