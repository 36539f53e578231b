// The ways to run a scatter, among which scatter.cpp chooses. Each `*_bytes` is the scratch that
// its strategy needs, for that plan or for any part of it.
#pragma once

#include <functional>

#include "cuda/queue.h"

namespace strew::cuda {

using kernels::Window;

/// Reduces straight into the table, whose dtype is wide unless the plan only sets. Of the options,
/// only `reduce` counts.
void scatter_atomic(const ScatterPlan& plan, Window window, Queue& queue);

/// Does so in bins private to a block, if the plan is a sum that suits them. Returns whether it
/// did.
bool bincount_shared(const ScatterPlan& plan, Queue& queue);

/// Does so with each exact sum rounded once, for a plan that `sums_exactly`.
void bincount_exact(const ScatterPlan& plan, std::byte* scratch, Queue& queue);
bool sums_exactly(const ScatterPlan& plan);
int64_t exact_bytes(const ScatterPlan& plan);

/// Runs the whole plan with each line of the table on chip, if it `suits_lines`.
void scatter_lines(const ScatterPlan& plan, Queue& queue);
bool suits_lines(const ScatterPlan& plan, const Limits& limits);

/// Sorts the entries and reduces the groups. With more than `kChunk` entries in a lane, the plan
/// must not be staged.
void scatter_sorted(const ScatterPlan& plan, Window window, std::byte* scratch, Queue& queue);
int64_t sorted_bytes(const ScatterPlan& plan);

/// Has `accumulate` reduce parts of the plan into wide totals, and settles those into the table.
/// Its scratch is that of a `Staging`.
using Accumulate = std::function<void(const ScatterPlan& part, Window window)>;
void scatter_staged(const ScatterPlan& plan, const Accumulate& accumulate, std::byte* scratch,
                    Queue& queue);

}  // namespace strew::cuda
