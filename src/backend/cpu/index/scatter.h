// The strategies of a scatter, among which scatter.cpp chooses.
#pragma once

#include "backend/backend.h"
#include "backend/cpu/index/index_reader.h"
#include "core/arithmetic.h"

namespace strew::cpu {

/// A row of so many elements amortises the cost of starting on it.
inline constexpr int64_t kWideRow = 8;
/// Private bins are cleared and merged, so each should see several entries.
inline constexpr int64_t kEntriesPerBin = 4;

/// The plan's lanes, with its constant, if any, as their values.
Walk lanes_of(const ScatterPlan& plan);

/// Makes the axis along which the table moves fastest the first, unless it is short. Scattered
/// writes cost more than scattered reads, but a short inner loop costs more than either. If the
/// first two axes make only a small block, the longest becomes the second.
void follow_the_table(Walk& lanes);

/// The most scratch that a scatter may take, beyond a bounded amount for each thread.
int64_t scratch_budget(const ScatterPlan& plan);

/// The stream for a pass over the table, before or after `tasks` apply the entries. A lone task
/// that touches all of a small table would otherwise wait for each line to come from another core.
Stream stream_for_table(const ScatterPlan& plan, int tasks, const Stream& stream);

/// How many replicas of a table to add a part's `entries` into: 1 or `kReplicas`. It depends on a
/// sample of the index, but never on the machine.
int replicas_for(const ScatterPlan& plan, int64_t entries, int64_t cell_bytes);

/// The bytes for a private table. An odd number of cache lines keeps the replicas of one bin in
/// different sets of the cache.
inline int64_t table_bytes(int64_t cells, int size) {
  return round_up(cells * size, kCacheLine) | kCacheLine;
}

/// Whether the plan sums or multiplies rows, in the order that docs/semantics.md gives.
bool has_documented_order(const ScatterPlan& plan);

/// Whether entries must be reduced apart from the table, and the totals settled into it.
bool needs_totals(const ScatterPlan& plan);

/// Applies each entry to the table in turn, with no scratch. The plan must need no totals.
void scatter_directly(const ScatterPlan& plan, const Stream& stream);

/// Each of these two runs the plan if it suits, and returns whether it did.
bool bincount_private(const ScatterPlan& plan, const Start& start, const Stream& stream);
/// For the documented order, every group must be shorter than `kShortLane`.
bool scatter_bins(const ScatterPlan& plan, const Start& start, const Stream& stream);

/// Sorts the entries and reduces the groups, in the documented order.
void scatter_sorted(const ScatterPlan& plan, const Start& start, const Stream& stream);

}  // namespace strew::cpu
