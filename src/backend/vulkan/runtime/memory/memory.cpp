#include "backend/vulkan/runtime/memory/memory.h"

#include <algorithm>
#include <utility>

namespace strew::vulkan {
namespace {

// Drivers take up to a millisecond over an allocation, and some allow only 4096 of them.
constexpr uint64_t kMostSmallBytes = 1 << 20;
constexpr uint64_t kSmallBlockBytes = 8 << 20;
constexpr uint64_t kLargeBlockBytes = 64 << 20;
// A GPU's large page.
constexpr uint64_t kPageBytes = 2 << 20;

// A block has room to spare for alignment, which drivers do not promise.
uint64_t block_bytes_for(uint64_t bytes) {
  return align_up(bytes + Memory::kAlignment, kPageBytes);
}

}  // namespace

Memory::Memory(Context& context, Timeline& timeline) : context_(context), timeline_(timeline) {
  stats_.largest_allocation =
      context.hardware().largest_buffer / kPageBytes * kPageBytes - kAlignment;
}

void* Memory::allocate(size_t bytes) {
  context_.check_not_lost();
  if (std::cmp_greater(bytes, stats_.largest_allocation)) {
    fail<MemoryError>(
        "out of memory on {}: {} bytes are more than its limit of {} bytes in one allocation",
        context_.device(), bytes, stats_.largest_allocation);
  }
  const uint64_t padded = align_up(std::max<size_t>(bytes, 1), kAlignment);
  const bool is_small = padded <= kMostSmallBytes;
  Arena& arena = is_small ? small_ : large_;
  if (const std::lock_guard lock(mutex_); void* memory = take(arena, padded)) return memory;

  // Its idle blocks are all too small, and would pile up as sizes creep upwards.
  release(arena);
  const uint64_t least = block_bytes_for(padded);
  const uint64_t usual = is_small ? kSmallBlockBytes : kLargeBlockBytes;
  if (void* memory = grow(arena, std::max(least, usual), padded)) return memory;
  release();
  return grow(arena, least, padded);
}

void Memory::deallocate(void* memory) noexcept {
  const auto address = reinterpret_cast<uint64_t>(memory);
  const std::lock_guard lock(mutex_);
  const uint64_t bytes = small_.give_back(address);
  stats_.allocated -= bytes != 0 ? bytes : large_.give_back(address);
}

Place Memory::locate(const void* memory, size_t bytes) {
  const auto address = reinterpret_cast<uint64_t>(memory);
  const std::lock_guard lock(mutex_);
  if (const auto after = blocks_.upper_bound(address); after != blocks_.begin()) {
    const Block& block = std::prev(after)->second;
    const uint64_t offset = address - block.buffer.address();
    if (offset < block.bytes && bytes <= block.bytes - offset) return {&block.buffer, offset};
  }
  fail<ValueError>("copy: the {} bytes at {} are not memory that strew allocated on {}", bytes,
                   memory, context_.device());
}

void Memory::release() {
  release(small_);
  release(large_);
}

MemoryStats Memory::stats() {
  const std::lock_guard lock(mutex_);
  return stats_;
}

void Memory::reset_peaks() {
  const std::lock_guard lock(mutex_);
  stats_.peak_allocated = stats_.allocated;
  stats_.peak_reserved = stats_.reserved;
}

// Needs the lock.
void* Memory::take(Arena& arena, uint64_t bytes) {
  const std::optional<uint64_t> address = arena.take(bytes);
  if (!address) return nullptr;
  stats_.allocated += bytes;
  stats_.peak_allocated = std::max(stats_.peak_allocated, stats_.allocated);
  return reinterpret_cast<void*>(*address);
}

void* Memory::grow(Arena& arena, uint64_t block_bytes, uint64_t bytes) {
  std::optional<Buffer> buffer = Buffer::try_allocate(
      context_, block_bytes, {context_.hardware().is_unified ? kUnifiedMemory : kDeviceMemory});
  if (!buffer) return nullptr;
  const uint64_t first = align_up(buffer->address(), kAlignment);
  const uint64_t usable = first == buffer->address() ? block_bytes : block_bytes - kAlignment;

  const std::lock_guard lock(mutex_);
  blocks_.emplace(first, Block{std::move(*buffer), block_bytes});
  arena.add_block(first, usable);
  stats_.reserved += block_bytes;
  stats_.peak_reserved = std::max(stats_.peak_reserved, stats_.reserved);
  return take(arena, bytes);
}

void Memory::release(Arena& arena) {
  std::map<uint64_t, Block> idle;
  {
    const std::lock_guard lock(mutex_);
    for (const uint64_t address : arena.remove_idle_blocks()) {
      stats_.reserved -= blocks_.at(address).bytes;
      idle.insert(blocks_.extract(address));
    }
  }
  if (!idle.empty()) timeline_.wait();
}

}  // namespace strew::vulkan
