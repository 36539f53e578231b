// The choice of a scatter's method. A choice that affects repeatable bits reads the plan alone.
#pragma once

#include "backend/gpu/strategies.h"

namespace strew::gpu {

enum class Method : uint8_t { Atomic, Exact, Banded, Sorted };

Method method_for(const ScatterPlan& plan, const Queue& queue);

/// Whether the plan adds one list of real values, unscaled, into one whole line.
bool sums_one_list(const ScatterPlan& plan);

/// Whether only the old values keep atomics from reducing straight into the table.
bool needs_only_blanks(const ScatterPlan& plan);

/// Whether to stage rows that are one float short of what an atomic can add, and pad them to that.
bool pads_rows(const ScatterPlan& plan, const Limits& limits);

}  // namespace strew::gpu
