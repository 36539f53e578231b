#include "vulkan/runtime/children.h"

#include <cstdio>
#include <cstdlib>

#include "core/fork.h"

namespace strew::vulkan {

void end_children_before_drivers() {
#ifdef __GLIBC__  // Only its on_exit tells the status.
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
