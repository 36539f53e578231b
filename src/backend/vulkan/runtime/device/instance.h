#pragma once

#include <vector>

#include "backend/vulkan/runtime/device/hardware.h"

namespace strew::vulkan {

/// The devices that the loader finds. Listing them leaves no driver loaded, since a driver changes
/// how the process, and its forked children, can end.
class Instance {
 public:
  /// Throws `DeviceError` if there is no loader or driver, or if a fork has come between.
  static const Instance& get();

  /// These two load the drivers again, now for as long as the process lasts.
  static std::vector<VkPhysicalDevice> open_all();
  static VkPhysicalDevice open(const Hardware& hardware);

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
