// The ways to run a copy or a scatter, among which copy.cpp and scatter.cpp choose.
#pragma once

#include <span>

#include "core/arithmetic.h"
#include "cpu/indices.h"
#include "plan/backend.h"

namespace strew::cpu {

/// The bytes that a copy reads and writes.
double traffic_of(const Walk& walk);
void copy_boxes(const CopyPlan& plan, const Stream& stream);

/// The plan's lanes, with its constant, if any, as their values.
Walk lanes_of(const ScatterPlan& plan);

/// The most scratch that a scatter may take, beyond a bounded amount for each thread.
int64_t scratch_budget(const ScatterPlan& plan);

/// How many copies of a table to add a part's `entries` into: 1 or `kCopies`. It looks at a sample
/// of the index, but never at the machine.
int copies_for(const ScatterPlan& plan, int64_t entries, int64_t cell_bytes);

/// The bytes for a private table. An odd number of cache lines keeps the copies of one bin in
/// different sets of the cache.
inline int64_t table_bytes(int64_t cells, int size) {
  return round_up(cells * size, kCacheLine) | kCacheLine;
}

/// Whether the plan's sums or products are those of rows, and so have the order that
/// docs/semantics.md promises.
bool has_promised_order(const ScatterPlan& plan);

/// Each of these two runs the plan if it suits, and returns whether it did.
bool bincount_private(const ScatterPlan& plan, const Start& start, const Stream& stream);
bool scatter_bins(const ScatterPlan& plan, const Start& start, const Stream& stream);

/// Sorts the entries and reduces the groups, in the promised order.
void scatter_sorted(const ScatterPlan& plan, const Start& start, const Stream& stream);

/// Sorts members by group, stably. No group is above `last_group`.
void sort_members(std::span<Member> members, uint32_t last_group, std::byte* scratch,
                  const Stream& stream);
int64_t sort_bytes(int64_t count);

/// It needs no scratch if the stream has no threads.
void reduce_members(const ReductionPlan& plan, std::byte* scratch, const Stream& stream);
int64_t reduction_bytes(const ReductionPlan& plan);

}  // namespace strew::cpu
