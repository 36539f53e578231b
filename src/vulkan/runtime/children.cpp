#include "vulkan/runtime/children.h"

#include <cstdio>
#include <cstdlib>

#include "core/fork.h"

namespace strew::vulkan {

void end_children_before_driver([[maybe_unused]] const Hardware& hardware) {
#ifdef __GLIBC__  // That driver needs it, and only its on_exit tells the status.
  if (hardware.driver_id != VK_DRIVER_ID_NVIDIA_PROPRIETARY) return;
  static const int generation = fork_generation();
  const auto end_if_child = [](int status, void* /*context*/) {
    if (fork_generation() == generation) return;
    std::fflush(nullptr);
    std::_Exit(status);
  };
  on_exit(end_if_child, nullptr);
#endif
}

}  // namespace strew::vulkan
