#include "host/host.h"

#include <ATen/EmptyTensor.h>
#include <ATen/Parallel.h>
#include <ATen/ThreadLocalPythonObjects.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <dlfcn.h>
#include <torch/csrc/stable/c/shim.h>

namespace torch::autograd {
TORCH_API int get_current_graph_task_id();  // Its header takes most of a second to compile.
}

namespace strew::bridge {

StreamGetter cuda_stream_getter() {
  static const auto getter = [] {
    void* library = dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
    return reinterpret_cast<StreamGetter>(
        library != nullptr ? dlsym(library, "aoti_torch_get_current_cuda_stream") : nullptr);
  }();
  return getter;
}

/// Autograd copies a thread's Python objects to those that work for it, and this poses as one.
struct ThreadMark : c10::SafePyObject {
  ThreadMark() : SafePyObject(nullptr, nullptr) {}

  uint64_t thread = detail::this_thread();
};

detail::Caller current_caller() {
  using Objects = at::impl::ThreadLocalPythonObjects;
  constexpr const char* kKey = "strew.thread";
  if (torch::autograd::get_current_graph_task_id() < 0) {
    thread_local bool is_marked = false;
    if (!std::exchange(is_marked, true)) Objects::set(kKey, std::make_shared<ThreadMark>());
    return {};
  }
  // The starter has never called strew. Raised in the call, the error reaches it all the same.
  if (!Objects::contains(kKey)) return {.waits = true};
  return {.thread = static_cast<const ThreadMark&>(*Objects::get(kKey)).thread};
}

Stream current_stream(c10::Device device, const char* op) {
  if (device.is_cpu()) return {};
  void* handle = nullptr;
  TORCH_CHECK(!device.is_cuda() || cuda_stream_getter()(device.index(), &handle) == 0,
              "strew: PyTorch has no current stream on ", device);
  detail::Caller caller = current_caller();
  caller.op = op;
  return Stream(device_of(device), handle).with(caller);
}

Host::Host(c10::Device device, const char* op)
    : device_(device),
      guard_(device.is_cpu() ? std::nullopt : std::optional(device)),
      memory_(device.is_cuda() ? *at::detail::getCUDAHooks().getCUDADeviceAllocator()
                               : *c10::GetAllocator(device.type())),
      stream_(current_stream(device, op)
                  .with(static_cast<Allocator&>(*this))
                  .with(static_cast<Executor&>(*this))) {}

void Host::blame(const char* op) {
  detail::Caller caller = stream_.caller();
  caller.op = op;
  stream_ = stream_.with(caller);
}

Tensor Host::empty(at::IntArrayRef shape, at::ScalarType dtype, at::IntArrayRef strides) const {
  const c10::DispatchKeySet keys(c10::computeDispatchKey(dtype, at::kStrided, device_));
  if (strides.empty()) return at::detail::empty_generic(shape, &memory_, keys, dtype, {});
  return at::detail::empty_strided_generic(shape, strides, &memory_, keys, dtype);
}

void* Host::allocate(size_t bytes, const Stream& /*stream*/) {
  try {
    return loans_.emplace_back(memory_.allocate(bytes)).get();
  } catch (const c10::Error&) {
    return nullptr;
  }
}
void Host::deallocate(void* memory, const Stream& /*stream*/) noexcept {
  loans_.erase(std::ranges::find(loans_, memory, &c10::DataPtr::get));
}

int Host::concurrency() const { return at::in_parallel_region() ? 1 : at::get_num_threads(); }

// The C function runs PyTorch's own build of at::parallel_for. Inlined here, it would need this
// compiler's OpenMP to be the one that PyTorch uses.
void Host::run(int count, Task task, void* context) {
  std::pair job{task, context};
  const auto run_range = [](int64_t begin, int64_t end, void* erased) {
    const auto [each, argument] = *static_cast<decltype(job)*>(erased);
    for (int64_t i = begin; i < end; ++i) each(argument, static_cast<int>(i));
  };
  TORCH_CHECK(torch_parallel_for(0, count, 1, run_range, &job) == 0,
              "strew: PyTorch could not run its threads");
}

}  // namespace strew::bridge
