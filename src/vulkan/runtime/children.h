#pragma once

#include "vulkan/runtime/hardware.h"

namespace strew::vulkan {

/// NVIDIA's driver (580, at least) tears its devices down at exit, even in a forked child. That
/// crashes the child and hangs the parent. So once this has been called, such a child flushes its
/// streams and ends just before the driver's turn, and runs no handler that was registered earlier.
/// Call it after each step in which the driver may have registered its own.
void end_children_before_driver(const Hardware& hardware);

}  // namespace strew::vulkan
