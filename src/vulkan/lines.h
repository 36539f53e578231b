// Gathers and scatters whose lines of the table pass through shared memory. Each returns whether
// that suits the plan.
#pragma once

#include "vulkan/queue.h"

namespace strew::vulkan {

bool gather_lines(const IndexPlan& plan, Queue& queue);
bool scatter_lines(const ScatterPlan& plan, const Start& start, Queue& queue);

}  // namespace strew::vulkan
