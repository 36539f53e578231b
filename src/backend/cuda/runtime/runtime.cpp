#include "backend/cuda/kernels/index/declarations.h"
#include "backend/cuda/runtime/stream_queue.h"
#include "backend/gpu/backend.h"

namespace strew::cuda {
namespace {

class CudaRuntime final : public gpu::Runtime {
 public:
  void* allocate(size_t bytes, const Stream& stream) override {
    return Gpu::of(stream.device()).allocate_ordered(bytes, native(stream));
  }
  void deallocate(void* memory, const Stream& stream) noexcept override {
    Gpu::if_started(stream.device())->free_ordered(memory, native(stream));
  }

  detail::BackendStatus status() override {
    try {
      const std::string versions = Driver::get().name() + ", " + Gpu::compiler().name();
      const Gpu::Census census = Gpu::census();
      return {!census.usable.empty(), versions + census.left_out};
    } catch (const DeviceError& error) {
      return {false, error.what()};
    }
  }
  std::vector<Device> devices() override {
    return status().available ? Gpu::census().usable : std::vector<Device>();
  }
  std::string describe(Device device) override { return Gpu::describe(device); }

  std::shared_ptr<void> create_storage(Device device, size_t bytes) override {
    return Gpu::of(device).create_storage(bytes);
  }
  std::shared_ptr<void> create_stream(Device device) override {
    return Gpu::of(device).create_stream();
  }

  void synchronize() override {
    Gpu::for_each_started([](Gpu& gpu) { gpu.wait(); });
    if (BadIndexRecords* records = Gpu::bad_indices()) records->raise({}, Whose::Any);
  }
  void synchronize(const Stream& stream) override { StreamQueue(stream, *this).wait(Whose::Any); }
  void raise_bad_index(const Stream& stream, Whose whose) override {
    BadIndexRecords* records = Gpu::bad_indices();
    if (records == nullptr || !records->is_due(stream.caller(), whose)) return;
    // The kernel may still be meeting bad indices, and one mistake should raise once.
    StreamQueue queue(stream, *this);
    if (!queue.is_capturing()) queue.wait(whose);
  }
  void assert_no_bad_index(const Stream& stream) override {
    BadIndexRecords* records = Gpu::bad_indices();
    if (records == nullptr || records->opened().empty()) return;
    raise_bad_index(stream, Whose::Any);
    const int own = records->open(stream.caller());
    StreamQueue queue(stream, *this);
    try {
      const std::span<const BadIndex> opened = records->opened();
      queue.launch({kernels::IndexAssert{},
                    {1, kernels::kWarp},
                    {opened.data(), static_cast<int>(opened.size()), own}});
    } catch (const UnsupportedError&) {
      queue.wait(Whose::Any);  // The value leaves through a GPU that is too old for strew.
    }
  }

  void transfer(void* dst, const void* src, size_t bytes, Toward /*toward*/,
                const Stream& stream) override {
    StreamQueue(stream, *this).copy_bytes(dst, src, bytes);
  }

  void with_queue(const Stream& stream, const std::function<void(Queue&)>& work) override {
    StreamQueue queue(stream, *this);
    work(queue);
  }
};

}  // namespace

const Backend* backend() {
  static const Backend* const instance = gpu::make_backend(new CudaRuntime);
  return instance;
}

}  // namespace strew::cuda
