// What PyTorch lends to strew for one call: its current stream, its allocator and its threads.
#pragma once

#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/Parallel.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/Allocator.h>
#include <c10/core/DeviceGuard.h>
#include <dlfcn.h>
#include <torch/csrc/stable/c/shim.h>

#include "strew/stream.h"
#include "views.h"

namespace strew::bridge {

using StreamGetter = int32_t (*)(int32_t device, void** stream);

/// Null unless PyTorch was built for CUDA. Looking it up spares the bridge CUDA's headers.
inline StreamGetter cuda_stream_getter() {
  static const auto getter = [] {
    void* library = dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
    return reinterpret_cast<StreamGetter>(
        library != nullptr ? dlsym(library, "aoti_torch_get_current_cuda_stream") : nullptr);
  }();
  return getter;
}

inline Stream current_stream(c10::Device device) {
  void* handle = nullptr;
  TORCH_CHECK(!device.is_cuda() || cuda_stream_getter()(device.index(), &handle) == 0,
              "strew: PyTorch has no current stream on ", device);
  return Stream(device_of(device), handle);
}

inline bool is_deterministic() { return at::globalContext().deterministicAlgorithms(); }

class Host final : Allocator, Executor {
 public:
  explicit Host(c10::Device device)
      : device_(device),
        guard_(device.is_cpu() ? std::nullopt : std::optional(device)),
        memory_(device.is_cuda() ? *at::detail::getCUDAHooks().getCUDADeviceAllocator()
                                 : *c10::GetAllocator(device.type())),
        stream_(current_stream(device)
                    .with(static_cast<Allocator&>(*this))
                    .with(static_cast<Executor&>(*this))) {}

  c10::Device device() const { return device_; }
  const Stream& stream() const { return stream_; }

  /// Row-major and uninitialised.
  at::Tensor empty(at::IntArrayRef shape, at::ScalarType dtype) const {
    const c10::DispatchKeySet keys(c10::computeDispatchKey(dtype, at::kStrided, device_));
    return at::detail::empty_generic(shape, &memory_, keys, dtype, {});
  }

 private:
  void* allocate(size_t bytes, const Stream& /*stream*/) override {
    try {
      return loans_.emplace_back(memory_.allocate(bytes)).get();
    } catch (const c10::Error&) {
      return nullptr;
    }
  }
  void deallocate(void* memory, const Stream& /*stream*/) noexcept override {
    loans_.erase(std::ranges::find(loans_, memory, &c10::DataPtr::get));
  }

  int concurrency() const override { return at::in_parallel_region() ? 1 : at::get_num_threads(); }

  // The C function runs PyTorch's own build of at::parallel_for. Inlined here, it would need this
  // compiler's OpenMP to be the one that PyTorch uses.
  void run(int count, Task task, void* context) override {
    std::pair job{task, context};
    const auto run_range = [](int64_t begin, int64_t end, void* erased) {
      const auto [each, argument] = *static_cast<decltype(job)*>(erased);
      for (int64_t i = begin; i < end; ++i) each(argument, static_cast<int>(i));
    };
    TORCH_CHECK(torch_parallel_for(0, count, 1, run_range, &job) == 0,
                "strew: PyTorch could not run its threads");
  }

  c10::Device device_;
  c10::OptionalDeviceGuard guard_;
  c10::Allocator& memory_;
  c10::SmallVector<c10::DataPtr, 2> loans_;
  Stream stream_;
};

}  // namespace strew::bridge
