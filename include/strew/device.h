#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "strew/detail/export.h"

namespace strew {

enum class DeviceKind : uint8_t { Cpu, Cuda };

/// Where memory lives and work runs. The default is the CPU.
struct Device {
  DeviceKind kind = DeviceKind::Cpu;
  int index = 0;

  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int index = 0) { return {DeviceKind::Cuda, index}; }

  friend bool operator==(Device, Device) = default;
};

/// "cpu" or "cuda:0".
STREW_API std::string name_of(Device device);

/// The devices that strew can use, the CPU first. Loads GPU drivers but creates no context.
STREW_API std::vector<Device> devices();

/// Waits for all work on the devices that strew has used, then throws the `IndexError` of any bad
/// index that the work met.
STREW_API void synchronize();

}  // namespace strew
