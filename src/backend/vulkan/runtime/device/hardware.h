#pragma once

#include <volk.h>

#include <string>

#include "backend/vulkan/runtime/pipelines/kernel_id.h"

namespace strew::vulkan {

inline constexpr VkMemoryPropertyFlags kDeviceMemory = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
/// The host can write it, but may be very slow to read it.
inline constexpr VkMemoryPropertyFlags kMappedMemory =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
inline constexpr VkMemoryPropertyFlags kHostMemory =
    kMappedMemory | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
inline constexpr VkMemoryPropertyFlags kUnifiedMemory = kDeviceMemory | kHostMemory;

/// What strew knows of a device before starting it.
struct Hardware {
  /// Throws `UnsupportedError`, naming the device and what it lacks, if strew cannot use it.
  static Hardware inspect(VkPhysicalDevice handle);

  /// Discrete GPUs come first, and emulations last.
  int rank() const;
  std::string describe() const;

  /// Among all that the loader lists.
  size_t position = 0;
  std::string name;
  std::string driver;
  VkPhysicalDeviceType type;
  /// Bytes that differ wherever compiled pipelines would.
  std::string identity;
  Limits limits;
  /// What the probe found wrong, and `limits` work around. Each clause starts with "; ".
  std::string faults;
  bool is_portability_subset;
  /// Whether the driver tells how much memory is left.
  bool has_memory_budget;

  uint32_t queue_family;
  /// In one dispatch.
  int64_t most_workgroups;
  /// The steps of `Dispatch`es at which a batch is full, so that it ends within a driver's
  /// patience.
  int64_t batch_steps;
  bool can_fill_subgroups;
  /// Whether subgroups come in several sizes, and a pipeline can name its own.
  bool can_size_subgroups;
  /// 0 without timestamps.
  int clock_bits;
  double clock_nanoseconds;

  VkPhysicalDeviceMemoryProperties memory;
  /// Whether tensors live in `kUnifiedMemory`.
  bool is_unified;
  /// The one that they live in.
  uint32_t heap;
  uint64_t largest_buffer;
  uint32_t uniform_alignment;
  /// Those that stay loaded. A program seldom cycles through more.
  size_t most_pipelines = 512;
};

}  // namespace strew::vulkan
