#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "strew/detail/export.h"

namespace strew {

enum class DeviceKind : uint8_t { Cpu, Cuda, Vulkan };

/// Where memory lives and work runs. The default is the CPU.
struct Device {
  DeviceKind kind = DeviceKind::Cpu;
  int index = 0;

  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int index = 0) { return {DeviceKind::Cuda, index}; }
  static constexpr Device vulkan(int index = 0) { return {DeviceKind::Vulkan, index}; }

  friend bool operator==(Device, Device) = default;
};

/// "cpu", "cuda:0" or "vk:0".
STREW_API std::string name_of(Device device);

/// The devices that strew can use, the CPU first. Loads GPU drivers but creates no context.
/// Vulkan devices come last, the fastest kind first. Their list ends with any that only emulate a
/// GPU on the CPU, which are far slower than `Device::cpu()`.
STREW_API std::vector<Device> devices();

/// Waits for all work on the devices that strew has used, then throws the `IndexError` of any bad
/// index that the work met.
STREW_API void synchronize();

}  // namespace strew
