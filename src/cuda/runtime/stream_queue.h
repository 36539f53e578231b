#pragma once

#include "cuda/runtime/gpu.h"

namespace strew::cuda {

inline CUstream native(const Stream& stream) { return static_cast<CUstream>(stream.handle()); }

/// The queue of a real stream. The stream's device is current while it lives.
class StreamQueue final : public Queue {
 public:
  /// Scratch comes from `fallback`, unless the stream has an allocator.
  StreamQueue(const Stream& stream, Allocator& fallback)
      : StreamQueue(Gpu::of(stream.device()), stream, fallback) {}

  void launch(const KernelId& kernel, const Grid& grid, const void* arguments,
              const kernels::AnyWalk& walk) override;
  bool has_room(const KernelId& kernel, const Grid& grid) override;
  void copy_bytes(void* dst, const void* src, size_t bytes) override;
  void set_bytes(void* dst, uint8_t value, size_t bytes) override;
  Scratch scratch(int64_t bytes) override { return {bytes, stream_, fallback_}; }
  /// Then throws the device's `IndexError`, if it has one.
  void wait() override;

  bool is_capturing() const;

 private:
  StreamQueue(Gpu& gpu, const Stream& stream, Allocator& fallback);

  /// Calls `command`, which queues one thing, and tells the profiles of it by `name()`.
  template <typename Name, typename Command>
  void issue(const Name& name, const Command& command);

  Gpu& gpu_;
  const Driver& driver_;
  const Stream& stream_;
  Allocator& fallback_;
  InContext inside_;
};

}  // namespace strew::cuda
