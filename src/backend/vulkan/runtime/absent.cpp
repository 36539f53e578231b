// Stands in for the backend in a build without glslc or the Vulkan headers.
#include "backend/backend.h"
#include "strew/detail/testing.h"
#include "strew/vulkan.h"

namespace strew {
namespace {

[[noreturn]] void unavailable(Device device) {
  fail<DeviceError>("{} is no usable Vulkan device: {}", device, vulkan::kLeftOut);
}

}  // namespace

const Backend* vulkan::backend() { return nullptr; }

int vulkan::device_count() { return 0; }

bool vulkan::is_emulation(Device device) { unavailable(device); }

vulkan::Properties vulkan::properties(Device device) { unavailable(device); }

int64_t vulkan::free_memory(Device device) { unavailable(device); }

bool vulkan::is_idle(Device device) { unavailable(device); }

vulkan::MemoryStats vulkan::memory_stats(Device device) { unavailable(device); }

void vulkan::reset_peaks(Device device) { unavailable(device); }

void vulkan::release_cache(Device device) { unavailable(device); }

vulkan::Event::Event(const Stream& stream) { unavailable(stream.device()); }

bool vulkan::Event::is_done() const { unavailable(device_); }

void vulkan::Event::synchronize() const { unavailable(device_); }

double vulkan::Event::seconds_since(const Event& /*start*/) const { unavailable(device_); }

void detail::cap_vulkan(int /*workgroups*/) {}

void detail::stage_vulkan_transfers() {}

void detail::distrust_vulkan_subnormals() {}

void detail::validate_vulkan(void (* /*listener*/)(const char*)) {}

}  // namespace strew
