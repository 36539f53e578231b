// What the backend knows of the processor, and how tests make it act as another.
#include "cpu/machine.h"

#include <hwy/targets.h>

#include "cpu/limits.h"
#include "strew/detail/host.h"

namespace strew {
namespace {

cpu::Limits current_limits;

}  // namespace

const cpu::Limits& cpu::limits() { return current_limits; }

std::string cpu::target_name() { return hwy::TargetName(hwy::SupportedAndGeneratedTargets()[0]); }

bool detail::drop_cpu_target() {
  const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  if (targets.size() == 1) return false;
  hwy::DisableTargets(targets[1] - 1);  // The better a target, the lower its bit.
  return true;
}

void detail::shrink_cpu(int64_t factor) {
  const cpu::Limits real;
  current_limits = {real.core_cache / factor, real.shared_cache / factor, real.task_bytes / factor};
}

}  // namespace strew
