// What `pin_memory()` gives. The library stages every transfer itself, so this is ordinary memory
// that answers `is_pinned()`.
#pragma once

#include <c10/core/Allocator.h>
#include <c10/core/impl/alloc_cpu.h>

#include <cstdint>
#include <map>
#include <mutex>

namespace strew::bridge::vk {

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

}  // namespace strew::bridge::vk
