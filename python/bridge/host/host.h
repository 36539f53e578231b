// What PyTorch lends to strew for one call: its current stream, its allocator and its threads.
#pragma once

#include <ATen/Context.h>
#include <c10/core/DeviceGuard.h>

#include "host/tensors.h"

namespace strew::bridge {

using StreamGetter = int32_t (*)(int32_t device, void** stream);

/// Null unless PyTorch was built for CUDA. Looking it up spares the bridge CUDA's headers.
StreamGetter cuda_stream_getter();

/// Whose call it is. Autograd runs a backward pass on threads of its own, but a bad index there
/// belongs to the thread that started the pass.
detail::Caller current_caller();

/// A GPU's error for a bad index names `op`, if that is given.
Stream current_stream(c10::Device device, const char* op = nullptr);

inline bool is_deterministic() { return at::globalContext().deterministicAlgorithms(); }

class Host : Allocator, Executor {
 public:
  explicit Host(c10::Device device, const char* op = nullptr);

  c10::Device device() const { return device_; }
  const Stream& stream() const { return stream_; }

  /// From now on a bad index names `op`, a string literal, rather than the library's operator.
  void blame(const char* op);

  /// Uninitialised, and row-major if it is given no strides.
  Tensor empty(at::IntArrayRef shape, at::ScalarType dtype, at::IntArrayRef strides = {}) const;

 private:
  void* allocate(size_t bytes, const Stream& stream) override;
  void deallocate(void* memory, const Stream& stream) noexcept override;
  int concurrency() const override;
  void run(int count, Task task, void* context) override;

  c10::Device device_;
  c10::OptionalDeviceGuard guard_;
  c10::Allocator& memory_;
  c10::SmallVector<c10::DataPtr, 2> loans_;
  Stream stream_;
};

}  // namespace strew::bridge
