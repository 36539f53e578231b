// PyTorch's allocators for "vk".
#include <ATen/Context.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/impl/alloc_cpu.h>

#include <map>
#include <mutex>

#include "strew/detail/host.h"
#include "strew/vulkan.h"
#include "vk/vk.h"

namespace strew::bridge::vk {
namespace {

/// The library's caching allocator. A data pointer is a device address.
class DeviceMemory final : public c10::DeviceAllocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    const c10::Device device(kType, existing(-1));
    if (!is_used_[device.index()] && !is_used_[device.index()].exchange(true)) {
      // Until then `is_pinned()` is false, also of the memory that PyTorch gets from CUDA.
      at::globalContext().lazyInitDevice(kType);
      announce(device);
    }
    if (bytes == 0) return {nullptr, device};
    auto* owner = translating([&] {
      return new strew::Tensor(
          strew::Tensor::allocate({static_cast<int64_t>(bytes)}, DType::UInt8, device_of(device)));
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
  std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex index) override {
    const Device device = Device::vulkan(existing(index));
    return {vulkan::free_memory(device), vulkan::properties(device).total_memory};
  }
  void resetPeakStats(c10::DeviceIndex index) override {
    vulkan::reset_peaks(Device::vulkan(existing(index)));
  }
  /// No totals are kept.
  void resetAccumulatedStats(c10::DeviceIndex /*index*/) override {}

 private:
  static void release(void* owner) { delete static_cast<strew::Tensor*>(owner); }

  static void announce(c10::Device device) {
    if (!vulkan::is_emulation(device_of(device))) return;
    TORCH_WARN("strew: ", device, " is ", detail::describe(device_of(device)),
               ". It is for tests, and far slower than the device \"cpu\".");
  }

  std::array<std::atomic<bool>, kMostDevices> is_used_{};
};

/// What `pin_memory()` gives. The library stages every transfer itself, so this is ordinary memory
/// that answers `is_pinned()`.
class PinnedMemory final : public c10::Allocator {
 public:
  static PinnedMemory& get() {
    static auto& memory = *new PinnedMemory;  // Outlives every tensor.
    return memory;
  }

  c10::DataPtr allocate(size_t bytes) override {
    void* data = c10::alloc_cpu(bytes);
    const std::lock_guard lock(mutex_);
    if (data != nullptr) sizes_.emplace(address_of(data), bytes);
    return {data, data, release, c10::kCPU};
  }
  void copy_data(void* dst, const void* src, size_t bytes) const override {
    default_copy_data(dst, src, bytes);
  }

  bool holds(const void* data) {
    const std::lock_guard lock(mutex_);
    const auto after = sizes_.upper_bound(address_of(data));
    if (after == sizes_.begin()) return false;
    const auto [start, bytes] = *std::prev(after);
    return address_of(data) - start < bytes;
  }

 private:
  static uintptr_t address_of(const void* data) { return reinterpret_cast<uintptr_t>(data); }

  static void release(void* data) {
    {
      const std::lock_guard lock(get().mutex_);
      get().sizes_.erase(address_of(data));
    }
    c10::free_cpu(data);
  }

  std::mutex mutex_;
  std::map<uintptr_t, size_t> sizes_;
};

}  // namespace

c10::Allocator& device_memory() {
  static auto& memory = *new DeviceMemory;  // Outlives every tensor.
  return memory;
}

c10::Allocator& pinned_memory() { return PinnedMemory::get(); }

bool is_pinned(const void* data) { return PinnedMemory::get().holds(data); }

}  // namespace strew::bridge::vk
