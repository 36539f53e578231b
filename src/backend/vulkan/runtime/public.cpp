// What strew/vulkan.h declares.
#include "backend/backend.h"
#include "backend/vulkan/runtime/device/instance.h"
#include "backend/vulkan/runtime/gpu.h"
#include "strew/vulkan.h"

namespace strew::vulkan {
namespace {

void check_kind(const char* op, Device device) {
  if (device.kind != DeviceKind::Vulkan) {
    fail<DeviceError>("{}: the device is {}; it must be a Vulkan device", op, device);
  }
}

Gpu& gpu_for(const char* op, Device device) {
  check_kind(op, device);
  return Gpu::of(device);
}

const Mark& as_mark(const std::shared_ptr<const void>& mark) {
  return *static_cast<const Mark*>(mark.get());
}

}  // namespace

int device_count() { return static_cast<int>(backend()->runtime.devices().size()); }

bool is_emulation(Device device) {
  check_kind("is_emulation", device);
  return Instance::get().hardware(device).limits.is_emulated;
}

Properties properties(Device device) {
  const Hardware& hardware = gpu_for("properties", device).context().hardware();
  return {.name = hardware.name,
          .total_memory = static_cast<int64_t>(hardware.memory.memoryHeaps[hardware.heap].size),
          .multiprocessors = hardware.limits.multiprocessors,
          .subgroup_size = hardware.limits.warp,
          .shared_bytes = hardware.limits.shared_bytes,
          .has_float64 = hardware.limits.has_float64,
          .has_float16_matrices = hardware.limits.fragments.rows != 0,
          .has_bfloat16_matrices = hardware.limits.fragments.has_bfloat16,
          .has_unified_memory = hardware.is_unified};
}

int64_t free_memory(Device device) {
  const Hardware& hardware = gpu_for("free_memory", device).context().hardware();
  if (!hardware.has_memory_budget)
    return properties(device).total_memory - memory_stats(device).reserved;
  VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
  VkPhysicalDeviceMemoryProperties2 memory{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                           &budget};
  vkGetPhysicalDeviceMemoryProperties2(Instance::open(hardware), &memory);
  const uint64_t allowed = budget.heapBudget[hardware.heap];
  return static_cast<int64_t>(allowed - std::min(budget.heapUsage[hardware.heap], allowed));
}

bool is_idle(Device device) {
  Timeline& timeline = gpu_for("is_idle", device).timeline();
  return timeline.has_reached(timeline.newest());
}

MemoryStats memory_stats(Device device) { return gpu_for("memory_stats", device).memory().stats(); }

void reset_peaks(Device device) { gpu_for("reset_peaks", device).memory().reset_peaks(); }

void release_cache(Device device) { gpu_for("release_cache", device).memory().release(); }

Event::Event(const Stream& stream)
    : device_(stream.device()), mark_(gpu_for("Event", device_).timeline().mark()) {}

bool Event::is_done() const { return Gpu::of(device_).timeline().has_reached(as_mark(mark_).tick); }

void Event::synchronize() const {
  Gpu& gpu = Gpu::of(device_);
  gpu.timeline().wait(as_mark(mark_).tick);
  gpu.raise_bad_index({}, Whose::Any);
}

double Event::seconds_since(const Event& start) const {
  if (start.device_ != device_) {
    fail<DeviceError>(
        "seconds_since: start is on {}, but the event is on {}; they must be on one device",
        start.device_, device_);
  }
  Gpu& gpu = Gpu::of(device_);
  if (gpu.context().hardware().clock_bits == 0) {
    fail<UnsupportedError>("seconds_since: {} has no clock", device_);
  }
  return gpu.timeline().seconds_between(as_mark(start.mark_), as_mark(mark_));
}

}  // namespace strew::vulkan
