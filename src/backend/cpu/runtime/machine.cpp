#include "backend/cpu/runtime/machine.h"

#include <unistd.h>

#include <algorithm>

#include "strew/detail/testing.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/runtime/machine.cpp"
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

// On Skylake and Cascade Lake servers, streaming stores are slower than cached ones. They are the
// only cores with AVX-512 but not VBMI.
bool streams_slowly() {
#if HWY_ARCH_X86
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx512f") && !__builtin_cpu_supports("avx512vbmi");
#else
  return false;
#endif
}

// On Zen 3 and Zen 4, the instruction behind glibc's memcpy is several times slower at some
// distances between the source and the destination.
bool has_erratic_memcpy() {
#if HWY_ARCH_X86
  __builtin_cpu_init();
  return __builtin_cpu_is("amdfam19h");
#else
  return false;
#endif
}

// Zero or less if the system does not tell.
int64_t last_cache_bytes() {
#ifdef _SC_LEVEL3_CACHE_SIZE
  return sysconf(_SC_LEVEL3_CACHE_SIZE);
#else
  return 0;
#endif
}

Limits machine_limits() noexcept {
  // A process can count on about a quarter of a very large last-level cache.
  const int64_t share = std::max(Limits().shared_cache, last_cache_bytes() / 4);
  return {.cached_traffic = streams_slowly() ? INT64_MAX : share,
          .uses_memcpy = !has_erratic_memcpy()};
}

Limits current_limits = machine_limits();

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
  const cpu::Limits usual;
  for (const auto size : {&cpu::Limits::core_cache, &cpu::Limits::shared_cache,
                          &cpu::Limits::cached_traffic, &cpu::Limits::task_bytes}) {
    cpu::current_limits.*size = usual.*size / factor;
  }
  // So that every machine tests both ways to copy a long run.
  cpu::current_limits.uses_memcpy = cpu::has_erratic_memcpy();
}

void strew::detail::ignore_cpu_stalls() { cpu::current_limits.heeds_stalls = false; }
#endif
