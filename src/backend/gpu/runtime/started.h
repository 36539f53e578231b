#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "core/fork.h"
#include "strew/device.h"

namespace strew::gpu {

inline constexpr int kMostDevices = 64;

/// The devices of one kind that have been started. Each lasts as long as the process, and is of no
/// use to a forked child. `Gpu` derives from this.
template <typename Gpu>
class Started {
 public:
  /// Null unless this very process has started it.
  static Gpu* if_started(Device device) { return at(device.index); }

  template <typename Visit>
  static void for_each_started(const Visit& visit) {
    for (int index = 0; index < kMostDevices; ++index) {
      if (Gpu* gpu = at(index)) visit(*gpu);
    }
  }

 protected:
  /// Keeps what `start()` returns, unless another thread was first.
  template <typename Start>
  static Gpu& start_once(Device device, const Start& start) {
    const std::lock_guard lock(starting);
    if (Gpu* gpu = if_started(device)) return *gpu;
    Gpu* gpu = start();
    started.at(device.index) = gpu;
    return *gpu;
  }

 private:
  friend Gpu;
  Started() = default;

  static Gpu* at(int index) {
    Gpu* gpu = index >= 0 && index < kMostDevices ? started[index].load() : nullptr;
    return gpu != nullptr && gpu->generation_ == fork_generation() ? gpu : nullptr;
  }

  static inline std::array<std::atomic<Gpu*>, kMostDevices> started;
  static inline std::mutex starting;
  int generation_ = fork_generation();
};

}  // namespace strew::gpu
