// What the backend knows of the processor, and how tests make it act as another.
#include "cpu/machine.h"

#include "cpu/limits.h"
#include "strew/detail/host.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/machine.cpp"
#include <hwy/foreach_target.h>
// Must come after foreach_target.h.
#include <hwy/highway.h>

namespace strew::cpu::HWY_NAMESPACE {
namespace {

int64_t own_target() { return HWY_TARGET; }

}  // namespace
}  // namespace strew::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace strew::cpu {
namespace {

Limits current_limits;

HWY_EXPORT(own_target);

// Asking Highway for its supported targets instead would make it forget the disabled ones.
int64_t running_target() { return HWY_DYNAMIC_DISPATCH(own_target)(); }

}  // namespace

const Limits& limits() { return current_limits; }

std::string target_name() { return hwy::TargetName(running_target()); }

}  // namespace strew::cpu

bool strew::detail::drop_cpu_target() {
  const int64_t target = cpu::running_target();
  hwy::DisableTargets(target | (target - 1));  // The better a target, the lower its bit.
  return cpu::running_target() != target;
}

void strew::detail::shrink_cpu(int64_t factor) {
  const cpu::Limits real;
  cpu::current_limits = {real.core_cache / factor, real.shared_cache / factor,
                         real.task_bytes / factor};
}
#endif
