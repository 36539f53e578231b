// A Vulkan device that a test has to itself, and whose driver it can watch or make fail.
#pragma once

#include <functional>

#include "backend/gpu/families.h"
#include "backend/vulkan/runtime/device/instance.h"
#include "backend/vulkan/runtime/stream_queue.h"
#include "support/backend.h"

namespace strew::test {

/// Counts the calls of one function of a device, for as long as it lives.
template <auto Entry>
class Watch;

template <typename Result, typename... Args, Result (VKAPI_PTR* VolkDeviceTable::*Entry)(Args...)>
class Watch<Entry> {
 public:
  /// `instead`, if given, takes the calls, and may pass them on to `real`.
  explicit Watch(vulkan::Gpu& gpu, std::function<Result(Args...)> instead = nullptr)
      : table_(gpu.context().vk), instead_(std::move(instead)) {
    real = std::exchange(table_.*Entry, call);
    current = this;
  }
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() {
    table_.*Entry = real;
    current = nullptr;
  }

  static inline Result(VKAPI_PTR* real)(Args...);
  std::atomic<int> calls = 0;

 private:
  // An object keeps the function that destroys it, so this may be called after the watch is over.
  static Result VKAPI_CALL call(Args... args) {
    if (current == nullptr) return real(args...);
    ++current->calls;
    return current->instead_ ? current->instead_(args...) : real(args...);
  }

  static inline Watch* current;
  VolkDeviceTable& table_;
  std::function<Result(Args...)> instead_;
};

using Submissions = Watch<&VolkDeviceTable::vkQueueSubmit>;
using Waits = Watch<&VolkDeviceTable::vkWaitSemaphores>;

class OnOwnGpu : public testing::Test, private Allocator {
 protected:
  void SetUp() override {
    const detail::BackendStatus status = detail::status_of(DeviceKind::Vulkan);
    if (!status.available) GTEST_SKIP() << status.detail;
    hardware = vulkan::Instance::get().hardware(Device::vulkan());
    restart();
  }

  /// Starts the device anew, as `hardware` now describes it.
  void restart() { gpu.emplace(Device::vulkan(), hardware); }

  void* words(int64_t count) { return gpu->memory().allocate(4 * count); }
  /// Queues one launch.
  void fill(void* memory, int64_t count, int32_t value) {
    const Stream stream(Device::vulkan());
    vulkan::StreamQueue queue(*gpu, stream, *this);
    const View view(memory, DType::Int32, Layout({count}), stream.device());
    strew::gpu::fill(plan_fill(view, Value::of(value)), queue);
  }
  bool holds(const void* memory, int64_t count, int32_t value) {
    std::vector<int32_t> host(count);
    gpu->transfers().download(host.data(), memory, 4 * count);
    return std::ranges::count(host, value) == count;
  }

  vulkan::Hardware hardware;
  std::optional<vulkan::Gpu> gpu;

 private:
  void* allocate(size_t bytes, const Stream& /*stream*/) override {
    return gpu->memory().allocate(bytes);
  }
  void deallocate(void* memory, const Stream& /*stream*/) noexcept override {
    gpu->memory().deallocate(memory);
  }
};

}  // namespace strew::test
