#include "backend/vulkan/runtime/device/features.h"

#include <array>

namespace strew::vulkan {
namespace {

struct Requirement {
  std::string_view name;
  VkBool32* flag;
};

auto requirements(Features& features) {
  return std::to_array<Requirement>({
      {"shaderInt16", &features.core.features.shaderInt16},
      {"shaderInt64", &features.core.features.shaderInt64},
      {"storageBuffer16BitAccess", &features.v11.storageBuffer16BitAccess},
      {"storageBuffer8BitAccess", &features.v12.storageBuffer8BitAccess},
      {"shaderInt8", &features.v12.shaderInt8},
      {"uniformBufferStandardLayout", &features.v12.uniformBufferStandardLayout},
      {"timelineSemaphore", &features.v12.timelineSemaphore},
      {"bufferDeviceAddress", &features.v12.bufferDeviceAddress},
  });
}

}  // namespace

Features::Features() {
  core.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
  v11.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES;
  v12.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
  atomics.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT;
  subgroups.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT;
  link(v11);
  link(v12);
}

void Features::enable_required() {
  for (const Requirement& requirement : requirements(*this)) *requirement.flag = VK_TRUE;
}

std::vector<std::string_view> Features::missing() {
  std::vector<std::string_view> names;
  for (const Requirement& requirement : requirements(*this)) {
    if (*requirement.flag == VK_FALSE) names.push_back(requirement.name);
  }
  return names;
}

}  // namespace strew::vulkan
