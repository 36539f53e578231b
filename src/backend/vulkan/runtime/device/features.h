// What strew asks of a Vulkan device. Apple's GPUs have all that it requires.
#pragma once

#include <volk.h>

#include <string_view>
#include <vector>

#include "backend/vulkan/runtime/device/fragments.h"

namespace strew::vulkan {

/// Its usual macro is among the provisional ones, which Vulkan's headers leave out.
inline constexpr const char* kPortabilitySubset = "VK_KHR_portability_subset";

/// The features that a device has, or is to be started with. All are off at first.
struct Features {
  Features();
  Features(const Features&) = delete;
  Features& operator=(const Features&) = delete;

  /// Adds to the chain that starts at `core`, which may name only extensions that a device has.
  template <typename Part>
  void link(Part& part) {
    part.pNext = core.pNext;
    core.pNext = &part;
  }

  void enable_required();
  std::vector<std::string_view> missing();

  VkPhysicalDeviceFeatures2 core{};
  VkPhysicalDeviceVulkan11Features v11{};
  VkPhysicalDeviceVulkan12Features v12{};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomics{};
  VkPhysicalDeviceSubgroupSizeControlFeaturesEXT subgroups{};
  CooperativeMatrixFeatures matrices;
  ShaderBFloat16Features bfloat16;
};

}  // namespace strew::vulkan
