#pragma once

#include <initializer_list>
#include <optional>

#include "backend/vulkan/runtime/device/context.h"

namespace strew::vulkan {

constexpr uint64_t align_up(uint64_t bytes, uint64_t alignment) {
  return (bytes + alignment - 1) / alignment * alignment;
}

/// One allocation from the driver. Destroy it only once the GPU is past all work that uses it.
class Buffer {
 public:
  using Choices = std::initializer_list<VkMemoryPropertyFlags>;

  /// In the first of `choices` that the device has and that has room. Nothing if none does.
  static std::optional<Buffer> try_allocate(Context& context, uint64_t bytes, Choices choices);
  /// Throws `MemoryError` instead.
  static Buffer allocate(Context& context, uint64_t bytes, Choices choices);

  VkBuffer handle() const { return buffer_.get(); }
  /// What kernels know it by.
  uint64_t address() const { return address_; }
  /// Null unless `kMappedMemory` was chosen.
  std::byte* host() const { return static_cast<std::byte*>(host_); }

 private:
  Buffer(Context& context, uint64_t bytes);

  bool try_to_bind(Context& context, VkMemoryPropertyFlags flags);

  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> buffer_;
  uint64_t address_ = 0;
  void* host_ = nullptr;
};

/// A byte of a buffer.
struct Place {
  std::byte* host() const { return buffer->host() + offset; }

  const Buffer* buffer;
  uint64_t offset;
};

}  // namespace strew::vulkan
