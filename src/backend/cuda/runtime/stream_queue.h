#pragma once

#include "backend/cuda/runtime/gpu.h"

namespace strew::cuda {

inline CUstream native(const Stream& stream) { return static_cast<CUstream>(stream.handle()); }

/// The queue of a real stream. The stream's device is current while it lives.
class StreamQueue final : public Queue {
 public:
  /// Scratch comes from `fallback`, unless the stream has an allocator.
  StreamQueue(const Stream& stream, Allocator& fallback)
      : StreamQueue(Gpu::of(stream.device()), stream, fallback) {}

  void launch(const gpu::Launch& launch) override;
  bool try_launch(const gpu::Launch& launch) override;
  /// Either side may be on the host.
  bool copy_bytes(void* dst, const void* src, size_t bytes) override;
  bool set_bytes(void* dst, uint8_t value, size_t bytes) override;
  Scratch scratch(int64_t bytes) override { return {bytes, stream_, fallback_}; }
  bool is_capturing() const override { return driver_.is_capturing(native(stream_)); }
  void wait(Whose whose) override;
  void download(void* host, const void* device, size_t bytes) override;
  BadIndex* open_record() override;

 private:
  StreamQueue(Gpu& gpu, const Stream& stream, Allocator& fallback);

  /// Calls `command`, which queues one thing, and tells the profiles of it by `name()`.
  template <typename Name, typename Command>
  CUresult issue(const Name& name, const Command& command);
  CUresult issue_launch(const gpu::Launch& launch);
  bool holds_cluster(const gpu::Launch& launch);

  Gpu& gpu_;
  const Driver& driver_;
  const Stream& stream_;
  Allocator& fallback_;
  InContext inside_;
};

}  // namespace strew::cuda
