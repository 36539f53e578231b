#pragma once

#include "backend/vulkan/runtime/memory/memory.h"

namespace strew::vulkan {

/// Copies between the host and a device, after all the work queued so far. When either returns,
/// it is done with the host's memory. Any thread may call.
class Transfers {
 public:
  /// Without unified memory, bytes pass through two stages of this size: the host works on one
  /// while the GPU works on the other.
  static constexpr size_t kStageBytes = 4 << 20;

  Transfers(Context& context, Timeline& timeline, Memory& memory);

  void upload(void* device, const void* host, size_t bytes);
  void download(void* host, const void* device, size_t bytes);

 private:
  void upload_in_stages(Place device, const std::byte* host, size_t bytes);
  void download_in_stages(std::byte* host, Place device, size_t bytes);
  /// Room in the current stage, or else in the other once the GPU is done with that.
  Place claim(size_t bytes);

  Timeline& timeline_;
  Memory& memory_;
  std::mutex mutex_;
  /// Holds both from the start, so that results can be fetched even once memory has run out.
  std::optional<Buffer> stages_;
  /// The last batch that uses each.
  std::array<Tick, 2> last_use_{};
  int current_ = 0;
  size_t claimed_ = 0;
};

}  // namespace strew::vulkan
