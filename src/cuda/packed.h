#pragma once

#include "cuda/queue.h"

namespace strew::cuda {

/// Copies through tiles that span several axes, if they suit the plan. Returns whether they do.
bool copy_packed(const CopyPlan& plan, Queue& queue);

}  // namespace strew::cuda
