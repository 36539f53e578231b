#include "vulkan/backend.h"

#include "profile/recording.h"
#include "vulkan/families.h"
#include "vulkan/runtime/instance.h"
#include "vulkan/runtime/stream_queue.h"

namespace strew::vulkan {
namespace {

class VulkanBackend final : public Backend {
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
  int device_count() override { return status().available ? Instance::get().devices().size() : 0; }
  std::string describe(Device device) override {
    return Instance::get().hardware(device).describe();
  }
  bool has_float64(Device device) override {
    return Instance::get().hardware(device).limits.has_float64;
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
    Gpu::for_each_started([](Gpu& gpu) { gpu.bad_index().raise(); });
  }
  void synchronize(const Stream& stream) override { Gpu::of(stream.device()).synchronize(); }
  void raise_bad_index(const Stream& stream) override {
    Gpu* gpu = Gpu::if_started(stream.device());
    // The kernel may still be meeting bad indices, and one mistake should raise once.
    if (gpu != nullptr && gpu->bad_index().is_set()) gpu->synchronize();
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

  void copy(const CopyPlan& plan, const Stream& stream) override {
    run(vulkan::copy, plan, stream);
  }
  void fill(const FillPlan& plan, const Stream& stream) override {
    run(vulkan::fill, plan, stream);
  }
  void gather(const IndexPlan& plan, const Stream& stream) override {
    run_indexed(vulkan::gather, plan, stream);
  }
  void scatter(const ScatterPlan& plan, const Start& start, const Stream& stream) override {
    run_indexed([&](const auto& same, Queue& queue) { vulkan::scatter(same, start, queue); }, plan,
                stream);
  }
  std::optional<int64_t> try_scatter(const ScatterPlan& plan, const Start& start,
                                     const Stream& stream) override {
    StreamQueue queue(Gpu::of(stream.device()), stream, *this);
    return vulkan::try_scatter(plan, start, queue);
  }
  void group(const GroupPlan& plan, const Stream& stream) override {
    run_indexed(vulkan::group, plan, stream);
  }
  void reduce(const ReductionPlan& plan, const Stream& stream) override {
    run_indexed(vulkan::reduce, plan, stream);
  }
  void dot(const DotPlan& plan, const Stream& stream) override {
    run_indexed(vulkan::dot, plan, stream);
  }
  void softmax(const SoftmaxPlan& plan, const Stream& stream) override {
    run(vulkan::softmax, plan, stream);
  }
  void softmax_groups(const GroupSoftmaxPlan& plan, const Stream& stream) override {
    run(vulkan::softmax_groups, plan, stream);
  }
  int64_t largest(const Walk& list, const Stream& stream) override {
    StreamQueue queue(Gpu::of(stream.device()), stream, *this);
    return vulkan::largest(list, queue);
  }

 private:
  // The launches of one call are submitted together, which leaves no gaps between them.
  template <typename Family, typename Plan>
  void run(const Family& family, const Plan& plan, const Stream& stream) {
    Gpu& gpu = Gpu::of(stream.device());
    StreamQueue queue(gpu, stream, *this);
    family(plan, queue);
    gpu.timeline().submit_if_worthwhile();
  }

  template <typename Family, typename Plan>
  void run_indexed(const Family& family, const Plan& plan, const Stream& stream) {
    run(family, plan, stream);
    if (raises_in_the_call()) synchronize(stream);
  }
};

}  // namespace

Backend* backend() {
  static auto* const instance = new VulkanBackend;  // Outlives any static that calls strew.
  return instance;
}

}  // namespace strew::vulkan
