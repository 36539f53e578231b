#pragma once

#include "vulkan/runtime/gpu.h"

namespace strew::vulkan {

/// The queue of a real stream.
class StreamQueue final : public Queue {
 public:
  /// Scratch comes from `fallback`, unless the stream has an allocator.
  StreamQueue(Gpu& gpu, const Stream& stream, Allocator& fallback)
      : Queue(gpu.context().hardware().limits, gpu.record_address()),
        gpu_(gpu),
        stream_(stream),
        fallback_(fallback) {}

  void launch(const KernelId& kernel, int64_t workgroups, std::span<const std::byte> arguments,
              std::span<const std::byte> walk) override {
    gpu_.launch(kernel, workgroups, arguments, walk);
  }

  void download(void* host, const void* device, size_t bytes) override {
    gpu_.transfers().download(host, device, bytes);
    gpu_.bad_index().raise();
  }

  Scratch scratch(int64_t bytes) override { return {bytes, stream_, fallback_}; }

 private:
  Gpu& gpu_;
  const Stream& stream_;
  Allocator& fallback_;
};

}  // namespace strew::vulkan
