#pragma once

#include <vector>

#include "vulkan/runtime/hardware.h"

namespace strew::vulkan {

/// The loader and the devices that it finds. It is opened on first use and lasts as long as the
/// process.
class Instance {
 public:
  /// Throws `DeviceError` if there is no loader or driver, or if a fork has come between.
  static const Instance& get();

  /// Those that strew can use, in order of `Hardware::rank`.
  const std::vector<Hardware>& devices() const { return devices_; }
  /// Throws `DeviceError` if there is no such device.
  const Hardware& hardware(Device device) const;
  /// The loader's version, and why any device was left out.
  std::string describe() const;

 private:
  Instance();

  int generation_;
  std::vector<Hardware> devices_;
  std::vector<std::string> left_out_;
};

}  // namespace strew::vulkan
