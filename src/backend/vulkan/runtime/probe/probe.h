// Finds out what a device really does, where Vulkan promises nothing or a driver may misreport.
#pragma once

#include <optional>
#include <string>

#include "backend/vulkan/runtime/gpu.h"

namespace strew::vulkan {

struct Fault {
  /// Such as "float32 rounding is wrong".
  std::string cause;
  /// Limits under which the kernels would not rely on it, if there are any.
  std::optional<Limits> safe;
};

/// Tests change a launch's results by this, to make a device lie.
using Tamper =
    std::function<void(const kernels::Probe&, const Limits&, std::span<uint64_t> results)>;

/// The first way in which `gpu` is not what its limits say and its kernels need. `gpu` must be one
/// that nothing else uses.
std::optional<Fault> find_fault(Gpu& gpu, const Tamper& tamper);

/// `claimed`, with limits under which the device passes the probe. Throws `DeviceError`, naming the
/// cause, if there are none. The verdict is kept on disk for each device, driver and set of claims.
Hardware probed(Device device, const Hardware& claimed, const Tamper& tamper = {});

}  // namespace strew::vulkan
