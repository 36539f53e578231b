#pragma once

#include "cuda/queue.h"

namespace strew::cuda {

/// Returns whether a packed tile suits the plan. With `only_full`, one that is nearly empty does
/// not, because the caller has a good alternative.
bool copy_packed(const CopyPlan& plan, bool only_full, Queue& queue);

}  // namespace strew::cuda
