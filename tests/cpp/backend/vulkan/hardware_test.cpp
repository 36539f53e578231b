// What strew makes of a driver's claims.
#include <cstring>

#include "backend/vulkan/own_gpu.h"
#include "backend/vulkan/runtime/device/features.h"

namespace strew::test {
namespace {

using testing::HasSubstr;

TEST(VulkanFeatures, WhatIsMissingIsNamed) {
  vulkan::Features features;
  features.enable_required();
  EXPECT_THAT(features.missing(), testing::IsEmpty());
  features.v12.bufferDeviceAddress = VK_FALSE;
  EXPECT_THAT(features.missing(), testing::ElementsAre("bufferDeviceAddress"));
}

using VulkanDevices = OnOwnGpu;

TEST_F(VulkanDevices, AnUnsuitableOneIsToldWhatItLacks_vulkan) {
  static const auto real = vkGetPhysicalDeviceFeatures2;
  vkGetPhysicalDeviceFeatures2 = [](VkPhysicalDevice device, VkPhysicalDeviceFeatures2* features) {
    real(device, features);
    features->features.shaderInt64 = VK_FALSE;
  };
  EXPECT_ERROR(UnsupportedError, hardware.name + " lacks shaderInt64",
               vulkan::Hardware::inspect(vulkan::Instance::open(hardware)));
  vkGetPhysicalDeviceFeatures2 = real;
}

TEST_F(VulkanDevices, EmulationsComeLastAndSaySo_vulkan) {
  int before = -1;
  for (const auto type :
       {VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
        VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU, VK_PHYSICAL_DEVICE_TYPE_CPU}) {
    hardware.type = type;
    EXPECT_GT(hardware.rank(), before);
    before = hardware.rank();
  }
  EXPECT_THAT(hardware.describe(), HasSubstr("CPU emulation"));
}

TEST_F(VulkanDevices, OneWithoutMemoryIsLeftOut_vulkan) {
  const auto real = std::exchange(
      vkGetPhysicalDeviceMemoryProperties,
      [](VkPhysicalDevice /*device*/, VkPhysicalDeviceMemoryProperties* memory) { *memory = {}; });
  EXPECT_ERROR(UnsupportedError, "lacks device-local memory",
               vulkan::Hardware::inspect(vulkan::Instance::open(hardware)));
  vkGetPhysicalDeviceMemoryProperties = real;
}

TEST_F(VulkanDevices, MoltenVkMustBeNewAndHasNoFloatAtomics_vulkan) {
  static const auto real = vkGetPhysicalDeviceProperties2;
  static const char* version = nullptr;
  vkGetPhysicalDeviceProperties2 = [](VkPhysicalDevice device, VkPhysicalDeviceProperties2* core) {
    real(device, core);
    for (auto* part = static_cast<VkBaseOutStructure*>(core->pNext); part != nullptr;
         part = part->pNext) {
      if (part->sType != VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES) continue;
      auto* v12 = reinterpret_cast<VkPhysicalDeviceVulkan12Properties*>(part);
      v12->driverID = VK_DRIVER_ID_MOLTENVK;
      std::strncpy(v12->driverInfo, version, VK_MAX_DRIVER_INFO_SIZE - 1);
    }
  };
  const auto inspect_as = [&](const char* claimed) {
    version = claimed;
    return vulkan::Hardware::inspect(vulkan::Instance::open(hardware));
  };
  for (const char* old : {"1.2.11", "1.3.0", ""}) {
    EXPECT_ERROR(UnsupportedError, "lacks MoltenVK 1.4", inspect_as(old));
  }
  for (const char* recent : {"1.4.0", "1.10.2", "2.0.0"}) {
    EXPECT_FALSE(inspect_as(recent).limits.has_float_atomics);
  }
  vkGetPhysicalDeviceProperties2 = real;
}

}  // namespace
}  // namespace strew::test
