// Reducing a plan's values straight into its table: all of a simple scatter, and one step of a
// staged one.
#pragma once

#include "cuda/queue.h"

namespace strew::cuda {

/// The destinations that a table holds. Entries for other ones are skipped.
struct Window {
  int64_t start;
  int64_t size;
};

/// The table's dtype is wide, unless the plan only sets. Of the options, only `reduce` counts.
void accumulate(const ScatterPlan& plan, Window window, Queue& queue);

/// Does so in bins private to a block, if the plan is a sum that suits them. Returns whether it
/// did.
bool bincount_shared(const ScatterPlan& plan, Queue& queue);

}  // namespace strew::cuda
