#include "backend/vulkan/runtime/device/context.h"

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "backend/vulkan/runtime/device/features.h"
#include "backend/vulkan/runtime/device/instance.h"
#include "backend/vulkan/runtime/device/result.h"
#include "core/fork.h"

namespace strew::vulkan {
namespace {

// Drivers shut down at exit, even in a forked child. NVIDIA's (580) then crashes the child and
// hangs the parent, and Mesa's (22.3) may wait for threads that the child lacks. So from now on, a
// child flushes its C streams and ends before the exit handlers that have been registered so far.
void end_children_before_drivers() {
#ifdef __GLIBC__  // Only its on_exit tells the status.
  static const int generation = fork_generation();
  const auto end_if_child = [](int status, void* /*context*/) {
    if (fork_generation() == generation) return;
    std::fflush(nullptr);
    std::_Exit(status);
  };
  on_exit(end_if_child, nullptr);
#endif
}

// Enables only what `hardware` lists, so that validation notices a kernel that uses more. Returns
// the extensions that this takes.
std::vector<const char*> enable(Features& features, const Hardware& hardware) {
  std::vector<const char*> extensions;
  if (hardware.is_portability_subset) extensions.push_back(kPortabilitySubset);
  features.enable_required();
  if (hardware.limits.has_float64) features.core.features.shaderFloat64 = VK_TRUE;
  if (hardware.limits.has_float_atomics) {
    extensions.push_back(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME);
    features.link(features.atomics);
    features.atomics.shaderBufferFloat32AtomicAdd = VK_TRUE;
    features.atomics.shaderSharedFloat32AtomicAdd = VK_TRUE;
  }
  if (hardware.limits.has_float64_atomics) {
    features.atomics.shaderBufferFloat64AtomicAdd = VK_TRUE;
    features.atomics.shaderSharedFloat64AtomicAdd = VK_TRUE;
  }
  if (hardware.limits.fragments.rows != 0) {
    extensions.push_back(kCooperativeMatrix);
    features.link(features.matrices);
    features.matrices.cooperativeMatrix = VK_TRUE;
    features.v12.shaderFloat16 = VK_TRUE;
    features.v12.vulkanMemoryModel = VK_TRUE;
  }
  if (hardware.limits.fragments.has_bfloat16) {
    extensions.push_back(kShaderBFloat16);
    features.link(features.bfloat16);
    features.bfloat16.shaderBFloat16Type = VK_TRUE;
    features.bfloat16.shaderBFloat16CooperativeMatrix = VK_TRUE;
  }
  if (hardware.has_memory_budget) extensions.push_back(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
  if (hardware.can_fill_subgroups || hardware.can_size_subgroups) {
    extensions.push_back(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
    features.link(features.subgroups);
    if (hardware.can_fill_subgroups) features.subgroups.computeFullSubgroups = VK_TRUE;
    if (hardware.can_size_subgroups) features.subgroups.subgroupSizeControl = VK_TRUE;
  }
  return extensions;
}

VkDevice start(const Hardware& hardware) {
  Features features;
  const std::vector<const char*> extensions = enable(features, hardware);
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = hardware.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features.core,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                .ppEnabledExtensionNames = extensions.data()};
  VkDevice handle = VK_NULL_HANDLE;
  check(vkCreateDevice(Instance::open(hardware), &info, nullptr, &handle), "starting a GPU");
  end_children_before_drivers();
  return handle;
}

}  // namespace

Context::Context(Device device, Hardware hardware)
    : device_(device), hardware_(std::move(hardware)), handle_(start(hardware_)) {
  volkLoadDeviceTable(&vk, handle_);
  vk.vkGetDeviceQueue(handle_, hardware_.queue_family, 0, &queue_);
}

Context::~Context() { vk.vkDestroyDevice(handle_, nullptr); }

void Context::check(VkResult result, const char* doing) {
  if (result == VK_ERROR_DEVICE_LOST) check_vital(result);
  if (is_out_of_memory(result)) fail<MemoryError>("out of memory on {} while {}", device_, doing);
  vulkan::check(result, doing);
}

void Context::check_vital(VkResult result) {
  if (result == VK_SUCCESS) return;
  loss_ = result;
  check_not_lost();
}

void Context::check_not_lost() const {
  if (loss_ == VK_SUCCESS) return;
  fail<DeviceError>(
      "{} was lost ({}), and with it all its tensors and queued work; its driver may have been "
      "reset, and only a new process can use it again",
      device_, text_of(loss_));
}

}  // namespace strew::vulkan
