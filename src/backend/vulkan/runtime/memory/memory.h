#pragma once

#include <map>
#include <mutex>

#include "backend/vulkan/runtime/memory/arena.h"
#include "backend/vulkan/runtime/timeline.h"
#include "strew/vulkan.h"

namespace strew::vulkan {

/// A device's caching allocator, for any thread. All work is on one timeline, so whoever takes
/// freed memory uses it after its last owner did, and nothing has to wait.
class Memory {
 public:
  /// Of every allocation's address and size. Kernels read whole words, also past a view's end.
  static constexpr uint64_t kAlignment = 256;

  Memory(Context& context, Timeline& timeline);

  /// A device address, or null if there is no room. Throws `MemoryError` for more bytes than the
  /// device allows at once.
  void* allocate(size_t bytes);
  void deallocate(void* memory) noexcept;
  /// Throws `ValueError` unless the bytes are in one of its blocks.
  Place locate(const void* memory, size_t bytes);

  /// Returns idle blocks to the driver, after waiting for the GPU if there are any.
  void release();
  MemoryStats stats();
  void reset_peaks();

 private:
  struct Block {
    Buffer buffer;
    uint64_t bytes;
  };

  void* take(Arena& arena, uint64_t bytes);
  void* grow(Arena& arena, uint64_t block_bytes, uint64_t bytes);
  void release(Arena& arena);

  Context& context_;
  Timeline& timeline_;
  std::mutex mutex_;
  /// By the address that their arena knows.
  std::map<uint64_t, Block> blocks_;
  /// Apart, so that a small tensor that lives long does not keep a large block from the driver.
  Arena small_;
  Arena large_;
  MemoryStats stats_;
};

}  // namespace strew::vulkan
