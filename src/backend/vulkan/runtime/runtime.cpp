#include "backend/gpu/backend.h"
#include "backend/vulkan/runtime/device/instance.h"
#include "backend/vulkan/runtime/stream_queue.h"
#include "profile/recording.h"

namespace strew::vulkan {
namespace {

class VulkanRuntime final : public gpu::Runtime {
 public:
  void* allocate(size_t bytes, const Stream& stream) override {
    return Gpu::of(stream.device()).memory().allocate(bytes);
  }
  void deallocate(void* memory, const Stream& stream) noexcept override {
    Gpu::if_started(stream.device())->memory().deallocate(memory);
  }

  detail::BackendStatus status() override {
    try {
      const Instance& instance = Instance::get();
      return {!instance.devices().empty(), instance.describe()};
    } catch (const DeviceError& error) {
      return {false, error.what()};
    }
  }
  std::vector<Device> devices() override {
    std::vector<Device> found(status().available ? Instance::get().devices().size() : 0);
    for (int index = 0; index < std::ssize(found); ++index) found[index] = Device::vulkan(index);
    return found;
  }
  std::string describe(Device device) override {
    Gpu* gpu = Gpu::if_started(device);
    return (gpu != nullptr ? gpu->context().hardware() : Instance::get().hardware(device))
        .describe();
  }
  bool has_float64(Device device) override {
    return Gpu::of(device).context().hardware().limits.has_float64;
  }

  std::shared_ptr<void> create_storage(Device device, size_t bytes) override {
    void* memory = Gpu::of(device).memory().allocate(bytes);
    if (memory == nullptr) return nullptr;
    return {memory, [device](void* storage) {
              if (Gpu* gpu = Gpu::if_started(device)) gpu->memory().deallocate(storage);
            }};
  }
  // A device's streams share its timeline, so there is no handle.
  std::shared_ptr<void> create_stream(Device device) override {
    Gpu::of(device);
    return nullptr;
  }

  void synchronize() override {
    Gpu::for_each_started([](Gpu& gpu) { gpu.timeline().wait(); });
    Gpu::for_each_started([](Gpu& gpu) { gpu.bad_indices().raise({}, Whose::Any); });
  }
  void synchronize(const Stream& stream) override {
    Gpu::of(stream.device()).synchronize(stream.caller(), Whose::Any);
  }
  void raise_bad_index(const Stream& stream, Whose whose) override {
    if (Gpu* gpu = Gpu::if_started(stream.device())) gpu->raise_bad_index(stream.caller(), whose);
  }

  void transfer(void* dst, const void* src, size_t bytes, Toward toward,
                const Stream& stream) override {
    Gpu& gpu = Gpu::of(stream.device());
    const bool uploads = toward == Toward::Device;
    // The host does some or all of the work, so a profile times it there, with the GPU to itself.
    const bool is_timed = profile::Recording::current() != nullptr;
    if (is_timed) gpu.timeline().wait();
    const profile::HostKernel kernel(uploads ? "upload" : "download", stream.device());
    uploads ? gpu.transfers().upload(dst, src, bytes) : gpu.transfers().download(dst, src, bytes);
    if (is_timed) gpu.timeline().wait();
  }

  void with_queue(const Stream& stream, const std::function<void(Queue&)>& work) override {
    Gpu& gpu = Gpu::of(stream.device());
    StreamQueue queue(gpu, stream, *this);
    work(queue);
    gpu.timeline().submit_if_worthwhile();
  }
};

}  // namespace

const Backend* backend() {
  static const Backend* const instance = gpu::make_backend(new VulkanRuntime);
  return instance;
}

}  // namespace strew::vulkan
