// The launches that a scatter is made of. gpu/scatter.h puts them together.
#pragma once

#include "gpu/sorting.h"
#include "vulkan/queue.h"

namespace strew::vulkan {

/// Reduces straight into the table, whose dtype is wide unless the plan only sets. Of the options,
/// only `reduce` counts.
void scatter_atomic(const ScatterPlan& plan, Window window, Queue& queue);

/// Does so in bins private to a workgroup, if the plan is a sum that suits them. Returns whether it
/// did.
bool bincount_shared(const ScatterPlan& plan, Queue& queue);

/// Does so with each exact sum rounded once.
void bincount_exact(const ScatterPlan& plan, std::byte* scratch, Queue& queue);

/// Rounds a stage's totals into the table, `width` at each step of `packs`.
void scatter_settle(const ScatterPlan& plan, const Walk& packs, int width, Queue& queue);

void sort_entries(const gpu::SortPlan& plan, std::byte* scratch, Queue& queue);
int64_t sort_bytes(int64_t lists, int64_t entries, const Limits& limits);

/// The variant that reduces the plan. Throws `UnsupportedError` if the device has none.
Variant variant_for(const ScatterPlan& plan, const Limits& limits);

/// Its scratch is that of `gpu::Levels`.
void reduce_members(const ReductionPlan& plan, Feed feed, std::byte* scratch, Queue& queue);

}  // namespace strew::vulkan
