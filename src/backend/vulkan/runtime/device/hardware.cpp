#include "backend/vulkan/runtime/device/hardware.h"

#include <algorithm>
#include <bit>
#include <sstream>

#include "backend/vulkan/runtime/device/features.h"
#include "backend/vulkan/runtime/device/result.h"
#include "backend/vulkan/runtime/pipelines/modules.h"

namespace strew::vulkan {
namespace {

constexpr VkSubgroupFeatureFlags kSubgroupOperations =
    VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_VOTE_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT |
    VK_SUBGROUP_FEATURE_SHUFFLE_BIT | VK_SUBGROUP_FEATURE_ARITHMETIC_BIT;

// All that a device of Vulkan 1.2 says of itself. The parts of absent extensions stay zero.
struct Properties {
  explicit Properties(VkPhysicalDevice handle)
      : extensions(
            list_of<VkExtensionProperties>(vkEnumerateDeviceExtensionProperties, handle, nullptr)),
        families(
            list_of<VkQueueFamilyProperties>(vkGetPhysicalDeviceQueueFamilyProperties, handle)) {
    link(v11);
    link(v12);
    if (offers(extensions, VK_KHR_MAINTENANCE_4_EXTENSION_NAME)) link(buffers);
    if (offers(extensions, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) link(nvidia);
    if (offers(extensions, VK_AMD_SHADER_CORE_PROPERTIES_EXTENSION_NAME)) link(amd);
    if (offers(extensions, VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME)) has.link(has.atomics);
    if (offers(extensions, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) {
      link(subgroups);
      has.link(has.subgroups);
    }
    if (offers(extensions, kCooperativeMatrix)) has.link(has.matrices);
    if (offers(extensions, kShaderBFloat16)) has.link(has.bfloat16);
    vkGetPhysicalDeviceProperties2(handle, &core);
    vkGetPhysicalDeviceFeatures2(handle, &has.core);
    vkGetPhysicalDeviceMemoryProperties(handle, &memory);
    if (has.matrices.cooperativeMatrix == VK_TRUE && has.v12.shaderFloat16 == VK_TRUE &&
        has.v12.vulkanMemoryModel == VK_TRUE && has.subgroups.computeFullSubgroups == VK_TRUE &&
        v12.shaderRoundingModeRTEFloat16 == VK_TRUE && is_built(Variant::Float16Fragments)) {
      fragments = fragments_of(handle, has.bfloat16.shaderBFloat16CooperativeMatrix == VK_TRUE);
    }
  }

  template <typename Part>
  void link(Part& part) {
    part.pNext = core.pNext;
    core.pNext = &part;
  }

  std::vector<VkExtensionProperties> extensions;
  std::vector<VkQueueFamilyProperties> families;
  Features has;
  gpu::Fragments fragments;
  VkPhysicalDeviceMemoryProperties memory{};
  VkPhysicalDeviceProperties2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceVulkan11Properties v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the driver fills it in.
  VkPhysicalDeviceVulkan12Properties v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceMaintenance4PropertiesKHR buffers{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES_KHR};
  VkPhysicalDeviceSubgroupSizeControlPropertiesEXT subgroups{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES_EXT};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCorePropertiesAMD amd{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD};
};

bool is_moltenvk(const Properties& device) { return device.v12.driverID == VK_DRIVER_ID_MOLTENVK; }

// Before 1.3 it ignores a specialisation constant that sizes an array, and before 1.4 it always
// uses fast math. Its `driverVersion` has changed its encoding, and this text has not.
bool is_old_moltenvk(const Properties& device) {
  std::pair version{0, 0};
  char dot = 0;
  std::istringstream(device.v12.driverInfo) >> version.first >> dot >> version.second;
  return is_moltenvk(device) && version < std::pair{1, 4};
}

// The first memory type that has all of `flags`, or null.
const VkMemoryType* find_memory(const Properties& device, VkMemoryPropertyFlags flags) {
  for (const auto& type : std::span(device.memory.memoryTypes, device.memory.memoryTypeCount)) {
    if ((type.propertyFlags & flags) == flags) return &type;
  }
  return nullptr;
}

// MoltenVK has the feature but no stage that takes it (its issue 2218).
bool can_size_subgroups(const Properties& device) {
  return device.has.subgroups.subgroupSizeControl == VK_TRUE &&
         (device.subgroups.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0 &&
         device.subgroups.minSubgroupSize != device.subgroups.maxSubgroupSize;
}

int threads_of(const Properties& device) {
  const VkPhysicalDeviceLimits& limits = device.core.properties.limits;
  uint64_t threads =
      std::min({1024U, limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]});
  if (can_size_subgroups(device)) {
    threads = std::min(
        threads, uint64_t{device.subgroups.maxComputeWorkgroupSubgroups} * device.v11.subgroupSize);
  }
  return static_cast<int>(std::bit_floor(threads));
}

// Only some drivers tell.
int multiprocessors_of(const Properties& device) {
  const uint32_t told = device.nvidia.shaderSMCount + device.amd.shaderEngineCount *
                                                          device.amd.shaderArraysPerEngineCount *
                                                          device.amd.computeUnitsPerShaderArray;
  if (told != 0) return static_cast<int>(told);
  return device.core.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU ? 4 : 32;
}

Limits limits_of(const Properties& device) {
  const auto& atomics = device.has.atomics;
  const bool has_float64 = device.has.core.features.shaderFloat64 == VK_TRUE &&
                           device.v12.shaderSignedZeroInfNanPreserveFloat64 == VK_TRUE;
  // MoltenVK 1.4.2 claims them in shared memory too, where Metal before 4.1 has none.
  const bool has_float_atomics = atomics.shaderBufferFloat32AtomicAdd == VK_TRUE &&
                                 atomics.shaderSharedFloat32AtomicAdd == VK_TRUE &&
                                 !is_moltenvk(device);
  return {
      .warp = static_cast<int>(device.v11.subgroupSize),
      .threads = threads_of(device),
      .shared_bytes = static_cast<int>(device.core.properties.limits.maxComputeSharedMemorySize),
      .multiprocessors = multiprocessors_of(device),
      // Vulkan does not tell. Recent GPUs have about this much or more in their last cache.
      .cache_bytes = int64_t{multiprocessors_of(device)} << 18,
      .fragments = device.fragments,
      .has_float64 = has_float64,
      .has_float_atomics = has_float_atomics,
      .has_float64_atomics = has_float64 && has_float_atomics &&
                             atomics.shaderBufferFloat64AtomicAdd == VK_TRUE &&
                             atomics.shaderSharedFloat64AtomicAdd == VK_TRUE,
      .is_emulated = device.core.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU};
}

// The number of families if none computes.
uint32_t queue_family_of(const Properties& device) {
  const auto computes = [](const auto& family) {
    return (family.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0;
  };
  return std::ranges::find_if(device.families, computes) - device.families.begin();
}

std::vector<std::string_view> missing_from(Properties& device) {
  std::vector<std::string_view> missing = device.has.missing();
  const auto need = [&](bool met, std::string_view what) {
    if (!met) missing.push_back(what);
  };
  const Limits limits = limits_of(device);
  need(device.v12.shaderSignedZeroInfNanPreserveFloat32 == VK_TRUE,
       "shaderSignedZeroInfNanPreserveFloat32");
  need((device.v11.subgroupSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0 &&
           (device.v11.subgroupSupportedOperations & kSubgroupOperations) == kSubgroupOperations,
       "subgroup votes, ballots, shuffles and arithmetic");
  need(limits.warp >= 4 && limits.warp <= 128, "subgroups of 4 to 128 threads");
  // MoltenVK cannot pin the size, and only Apple's own GPUs always compute at one. Where it reports
  // one size but the wrong one, as for AMD's Polaris and Vega, the probe finds the right one.
  constexpr uint32_t kApple = 0x106b;
  need(!offers(device.extensions, kPortabilitySubset) ||
           device.core.properties.vendorID == kApple ||
           device.subgroups.minSubgroupSize == device.subgroups.maxSubgroupSize,
       "subgroups of one size");
  need(limits.threads >= 256, "workgroups of 256 threads");
  need(limits.shared_bytes >= 32 << 10, "32 KiB of shared memory");
  need(queue_family_of(device) < device.families.size(), "a compute queue");
  need(find_memory(device, kDeviceMemory) != nullptr, "device-local memory");
  need(find_memory(device, kMappedMemory) != nullptr, "memory that the host can reach");
  need(!is_old_moltenvk(device), "MoltenVK 1.4 or newer");
  return missing;
}

// amdgpu gives a submission 2 s. Steps at random, or atomics on one address, are taken to run at
// 2^27 a second on an integrated GPU and 2^29 on a discrete one. A batch holds under twice these.
int64_t batch_steps_of(VkPhysicalDeviceType type) {
  return int64_t{1} << (type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 28 : 26);
}

bool is_unified(const Properties& device) {
  return device.core.properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU &&
         find_memory(device, kUnifiedMemory) != nullptr;
}

uint32_t heap_of(const Properties& device) {
  return find_memory(device, is_unified(device) ? kUnifiedMemory : kDeviceMemory)->heapIndex;
}

uint64_t largest_buffer_of(const Properties& device) {
  return std::min({device.v11.maxMemoryAllocationSize,
                   device.buffers.maxBufferSize != 0 ? device.buffers.maxBufferSize : UINT64_MAX,
                   device.memory.memoryHeaps[heap_of(device)].size});
}

std::string identity_of(const Properties& device) {
  const VkPhysicalDeviceProperties& core = device.core.properties;
  return fmt::format("{} {} {} {}", device.v11.deviceUUID, core.pipelineCacheUUID,
                     core.driverVersion, std::string_view(device.v12.driverInfo));
}

}  // namespace

Hardware Hardware::inspect(VkPhysicalDevice handle) {
  VkPhysicalDeviceProperties core{};
  vkGetPhysicalDeviceProperties(handle, &core);
  const std::string name = core.deviceName;
  if (core.apiVersion < VK_API_VERSION_1_2) fail<UnsupportedError>("{} lacks Vulkan 1.2", name);
  Properties device(handle);
  if (const auto missing = missing_from(device); !missing.empty()) {
    throw UnsupportedError(fmt::format("{} lacks {}", name, fmt::join(missing, ", ")));
  }
  const uint32_t family = queue_family_of(device);
  return {.name = name,
          .driver = std::string(device.v12.driverName) + " " + device.v12.driverInfo,
          .type = core.deviceType,
          .identity = identity_of(device),
          .limits = limits_of(device),
          .is_portability_subset = offers(device.extensions, kPortabilitySubset),
          .has_memory_budget = offers(device.extensions, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME),
          .queue_family = family,
          .most_workgroups = core.limits.maxComputeWorkGroupCount[0],
          .batch_steps = batch_steps_of(core.deviceType),
          .can_fill_subgroups = device.has.subgroups.computeFullSubgroups == VK_TRUE,
          .can_size_subgroups = vulkan::can_size_subgroups(device),
          .clock_bits = static_cast<int>(device.families[family].timestampValidBits),
          .clock_nanoseconds = core.limits.timestampPeriod,
          .memory = device.memory,
          .is_unified = vulkan::is_unified(device),
          .heap = heap_of(device),
          .largest_buffer = largest_buffer_of(device),
          .uniform_alignment = static_cast<uint32_t>(core.limits.minUniformBufferOffsetAlignment)};
}

int Hardware::rank() const {
  if (type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return 0;
  if (type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU) return 1;
  return type == VK_PHYSICAL_DEVICE_TYPE_CPU ? 3 : 2;
}

std::string Hardware::describe() const {
  constexpr std::array kKinds{"a discrete GPU", "an integrated GPU", "a GPU",
                              "a CPU emulation of a GPU"};
  const auto [rows, columns, depth, has_bfloat16] = limits.fragments;
  const std::string matrices =
      rows == 0 ? ""
                : fmt::format(", {}x{}x{} cooperative matrices of float16{}", rows, columns, depth,
                              has_bfloat16 ? " and bfloat16" : "");
  return fmt::format("{}, {}, driver {}, subgroups of {}{}{}{}{}{}", name, kKinds[rank()], driver,
                     limits.warp, matrices, is_unified ? ", unified memory" : "",
                     limits.has_float64 ? "" : ", no float64",
                     limits.has_float_atomics ? "" : ", no float atomics", faults);
}

}  // namespace strew::vulkan
