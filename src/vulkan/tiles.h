#pragma once

#include "vulkan/queue.h"

namespace strew::vulkan {

/// Copies through shared memory, if tiles suit the plan. Returns whether it did.
bool copy_tiles(const CopyPlan& plan, Variant variant, Queue& queue);

}  // namespace strew::vulkan
