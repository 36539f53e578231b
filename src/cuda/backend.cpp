#include "cuda/backend.h"

#include "cuda/families.h"
#include "cuda/runtime/compiler.h"
#include "cuda/runtime/stream_queue.h"

namespace strew::cuda {
namespace {

void check_can_wait(const StreamQueue& queue) {
  if (!queue.is_capturing()) return;
  fail<UnsupportedError>(
      "bincount: finding the length waits for the stream, which a graph "
      "capture forbids; give the output instead");
}

class CudaBackend final : public Backend {
 public:
  void* allocate(size_t bytes, const Stream& stream) override {
    return Gpu::of(stream.device()).allocate_ordered(bytes, native(stream));
  }
  void deallocate(void* memory, const Stream& stream) noexcept override {
    Gpu::if_started(stream.device())->free_ordered(memory, native(stream));
  }

  detail::BackendStatus status() override {
    try {
      const std::string driver = Driver::get().name();
      return {true, driver + ", " + Compiler::get(Driver::get().major_version()).name()};
    } catch (const DeviceError& error) {
      return {false, error.what()};
    }
  }
  int device_count() override { return status().available ? Driver::get().device_count : 0; }
  std::string describe(Device device) override { return Gpu::describe(device); }

  std::shared_ptr<void> create_storage(Device device, size_t bytes) override {
    return Gpu::of(device).create_storage(bytes);
  }
  std::shared_ptr<void> create_stream(Device device) override {
    return Gpu::of(device).create_stream();
  }

  void synchronize() override {
    Gpu::for_each_started([](Gpu& gpu) { gpu.wait(); });
    Gpu::for_each_started([](Gpu& gpu) { gpu.bad_index().raise(); });
  }
  void synchronize(const Stream& stream) override {
    StreamQueue queue(stream, *this);
    queue.wait();
  }
  void raise_bad_index(const Stream& stream) override {
    Gpu* gpu = Gpu::if_started(stream.device());
    if (gpu == nullptr || !gpu->bad_index().is_set()) return;
    // The kernel may still be meeting bad indices, and one mistake should raise once.
    StreamQueue queue(stream, *this);
    if (!queue.is_capturing()) queue.wait();
  }

  void transfer(void* dst, const void* src, size_t bytes, Toward /*toward*/,
                const Stream& stream) override {
    StreamQueue(stream, *this).copy_bytes(dst, src, bytes);
  }

  void copy(const CopyPlan& plan, const Stream& stream) override { run(cuda::copy, plan, stream); }
  void fill(const FillPlan& plan, const Stream& stream) override { run(cuda::fill, plan, stream); }
  void gather(const IndexPlan& plan, const Stream& stream) override {
    run_indexed(cuda::gather, plan, stream);
  }
  void scatter(const ScatterPlan& plan, const Start& start, const Stream& stream) override {
    run_indexed([&](const auto& same, Queue& queue) { cuda::scatter(same, start, queue); }, plan,
                stream);
  }
  std::optional<int64_t> try_scatter(const ScatterPlan& plan, const Start& start,
                                     const Stream& stream) override {
    StreamQueue queue(stream, *this);
    check_can_wait(queue);
    return cuda::try_scatter(plan, start, queue);
  }
  void group(const GroupPlan& plan, const Stream& stream) override {
    run_indexed(cuda::group, plan, stream);
  }
  void reduce(const ReductionPlan& plan, const Stream& stream) override {
    run_indexed(cuda::reduce, plan, stream);
  }
  void dot(const DotPlan& plan, const Stream& stream) override {
    run_indexed(cuda::dot, plan, stream);
  }
  void softmax(const SoftmaxPlan& plan, const Stream& stream) override {
    run(cuda::softmax, plan, stream);
  }
  void softmax_groups(const GroupSoftmaxPlan& plan, const Stream& stream) override {
    run(cuda::softmax_groups, plan, stream);
  }
  int64_t largest(const Walk& list, const Stream& stream) override {
    StreamQueue queue(stream, *this);
    check_can_wait(queue);
    return cuda::largest(list, queue);
  }

 private:
  template <typename Plan>
  void run(void (&family)(const Plan&, Queue&), const Plan& plan, const Stream& stream) {
    StreamQueue queue(stream, *this);
    family(plan, queue);
  }

  template <typename Family, typename Plan>
  void run_indexed(const Family& family, const Plan& plan, const Stream& stream) {
    StreamQueue queue(stream, *this);
    family(plan, queue);
    if (raises_in_the_call() && !queue.is_capturing()) queue.wait();
  }
};

}  // namespace

Backend* backend() {
  static auto* const instance = new CudaBackend;  // Outlives any static that calls strew.
  return instance;
}

}  // namespace strew::cuda
