// The launches that src/gpu puts together into scatters, reductions and softmaxes of groups.
#pragma once

#include "gpu/softmax_groups.h"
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

/// The most lanes that one thread takes through their groups. An emulation compiles each one
/// slowly, and gains little from more.
inline int widest_pack(const Limits& limits) { return limits.is_emulated ? 2 : kWidestWord; }

/// These two take one `level` of the groups' pieces, and leave the `next`.
void reduce_pieces(const ReductionPlan& plan, const gpu::ReductionSlab& slab, Feed feed,
                   const gpu::Level& level, const gpu::Level& next, Queue& queue);
void softmax_pieces(const GroupSoftmaxPlan& plan, const gpu::SoftmaxSlab& slab,
                    const gpu::Level& level, const gpu::Level& next, Queue& queue);

/// Maps every element with its group's summary.
void softmax_spread(const GroupSoftmaxPlan& plan, const gpu::SoftmaxSlab& slab, Queue& queue);

}  // namespace strew::vulkan
