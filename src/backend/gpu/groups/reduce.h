// How a GPU reduces sorted members, level by level and in bounded scratch.
#pragma once

#include "backend/gpu/groups/sort.h"

namespace strew::gpu {

/// The scratch for a reduction's levels above the first: their members, and then their totals for a
/// slab of `lanes`. It suffices for up to that many lists and entries in a list.
struct Levels {
  Levels(int bytes_per_total, int64_t all_lanes, int64_t lists, int64_t entries);
  Levels(const ScatterPlan& plan, int64_t lists, int64_t entries, bool has_winners = false);
  explicit Levels(const ReductionPlan& plan)
      : Levels(plan, plan.lists(), plan.entries.extent, plan.has_winners()) {}

  /// Readies the scratch for the first slab.
  void clear(std::byte* scratch, Queue& queue) const;
  /// Calls `launch` for each level from the sorted `members` up, with its arguments and its grid.
  /// The slab has `packs` packs of `width` lanes.
  void for_each(const Member* members, int64_t groups, int64_t packs, int width, std::byte* scratch,
                const Limits& limits,
                const std::function<void(const kernels::PieceArgs&, const Grid&)>& launch) const;

  int total_bytes;
  int64_t lanes;
  int64_t member_bytes;
  int64_t bytes;

 private:
  int64_t lists_;
  int64_t entries_;
};

/// So many totals and their winners already take a good part of a thread's registers.
inline constexpr int kWidestTotals = 8;

/// How many of these lanes of the plan a thread can take as one aligned pack.
int pack_width(const ScatterPlan& plan, Walk lanes);

/// The most lanes that one thread takes through their groups.
inline int widest_pack(const Limits& limits) { return limits.is_emulated ? 2 : kWidestWord; }

/// Its scratch is that of `Levels`. The first level takes its terms from `source`.
void reduce_members(const ReductionPlan& plan, kernels::TermSource source, std::byte* scratch,
                    Queue& queue);

/// `table` is what the `rows` point into.
inline kernels::RowList row_list(const EntryList& rows, const TableAxis& table,
                                 const Queue& queue) {
  return {table_args(table, queue), rows.at(0), rows.stride, rows.data.dtype == DType::Int64};
}

}  // namespace strew::gpu
