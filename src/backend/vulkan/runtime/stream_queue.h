#pragma once

#include "backend/vulkan/runtime/gpu.h"

namespace strew::vulkan {

/// The queue of a real stream.
class StreamQueue final : public Queue {
 public:
  /// Scratch comes from `fallback`, unless the stream has an allocator.
  StreamQueue(Gpu& gpu, const Stream& stream, Allocator& fallback)
      : Queue(gpu.context().hardware().limits, vulkan::strategies()),
        gpu_(gpu),
        stream_(stream),
        fallback_(fallback) {}

  void launch(const gpu::Launch& launch) override { gpu_.launch(launch); }
  Scratch scratch(int64_t bytes) override { return {bytes, stream_, fallback_}; }
  void wait(Whose whose) override { gpu_.synchronize(stream_.caller(), whose); }
  void download(void* host, const void* device, size_t bytes) override {
    gpu_.transfers().download(host, device, bytes);
    gpu_.bad_indices().raise(stream_.caller(), Whose::Any);
  }
  BadIndex* open_record() override { return gpu_.open_record(stream_.caller()); }

 private:
  Gpu& gpu_;
  const Stream& stream_;
  Allocator& fallback_;
};

}  // namespace strew::vulkan
