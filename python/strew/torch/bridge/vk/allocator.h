// The library's caching allocator as PyTorch's. A data pointer is a device address.
#pragma once

#include <c10/core/CachingDeviceAllocator.h>

#include "guard.h"
#include "strew/tensor.h"

namespace strew::bridge::vk {

class DeviceMemory final : public c10::DeviceAllocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    const c10::Device device(kType, existing(-1));
    if (!is_used_[device.index()] && !is_used_[device.index()].exchange(true)) announce(device);
    if (bytes == 0) return {nullptr, device};
    auto* owner = translating([&] {
      return new Tensor(
          Tensor::allocate({static_cast<int64_t>(bytes)}, DType::UInt8, device_of(device)));
    });
    return {owner->data(), owner, release, device};
  }

  /// On the current device.
  void copy_data(void* dst, const void* src, size_t bytes) const override {
    const Device device = Device::vulkan(current_index);
    const Layout layout({static_cast<int64_t>(bytes)});
    translating([&] {
      copy(View(dst, DType::UInt8, layout, device), ConstView(src, DType::UInt8, layout, device),
           Stream(device));
    });
  }

  bool initialized() override { return true; }
  /// Freed memory is safe for every stream, since they share one order.
  void recordStream(const c10::DataPtr& /*data*/, c10::Stream /*stream*/) override {}

  void emptyCache(c10::MempoolId_t /*pool*/) override {
    for (int index = 0; index < kMostDevices; ++index) {
      if (is_used_[index]) vulkan::release_cache(Device::vulkan(index));
    }
  }

  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex index) override {
    constexpr auto kAll = static_cast<size_t>(c10::CachingAllocator::StatType::AGGREGATE);
    const vulkan::MemoryStats own = vulkan::memory_stats(Device::vulkan(existing(index)));
    c10::CachingDeviceAllocator::DeviceStats stats;
    stats.allocated_bytes[kAll] = {.current = own.allocated, .peak = own.peak_allocated};
    stats.reserved_bytes[kAll] = {.current = own.reserved, .peak = own.peak_reserved};
    return stats;
  }
  void resetPeakStats(c10::DeviceIndex index) override {
    vulkan::reset_peaks(Device::vulkan(existing(index)));
  }
  /// No totals are kept.
  void resetAccumulatedStats(c10::DeviceIndex /*index*/) override {}

 private:
  static void release(void* owner) { delete static_cast<Tensor*>(owner); }

  static void announce(c10::Device device) {
    if (!vulkan::is_emulation(device_of(device))) return;
    TORCH_WARN("strew: ", device, " is ", detail::describe(device_of(device)),
               ". It is for tests, and far slower than the device \"cpu\".");
  }

  std::array<std::atomic<bool>, kMostDevices> is_used_{};
};

inline DeviceMemory& device_memory() {
  static auto& memory = *new DeviceMemory;  // Outlives every tensor.
  return memory;
}

}  // namespace strew::bridge::vk
