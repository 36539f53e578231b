#pragma once

namespace strew::vulkan {

/// Drivers shut down at exit, even in a forked child. NVIDIA's (580) then crashes the child and
/// hangs the parent, and Mesa's (22.3) may wait for threads that the child lacks. So from now on, a
/// child flushes its C streams and ends before the exit handlers that have been registered so far.
/// Call it after each step in which a driver may have registered its own.
void end_children_before_drivers();

}  // namespace strew::vulkan
