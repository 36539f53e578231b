#include "backend/cuda/runtime/stream_queue.h"

#include <atomic>
#include <climits>

#include "backend/cuda/walks.h"
#include "profile/recording.h"
#include "strew/detail/testing.h"

namespace strew::cuda {
namespace {

std::atomic<int> most_cluster_blocks = INT_MAX;

// A point in one stream, once recorded. Make and record it inside `Gpu::enter`.
class Event final : public profile::Timestamp {
 public:
  explicit Event(const Gpu& gpu) : gpu_(gpu) {
    gpu.driver().check(gpu.driver().cuEventCreate(&handle_, CU_EVENT_DEFAULT), "creating an event");
  }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() override {
    if (gpu_.driver().is_inherited()) return;
    const InContext inside = gpu_.enter();
    gpu_.driver().cuEventDestroy(handle_);
  }

  void record(CUstream stream) {
    gpu_.driver().check(gpu_.driver().cuEventRecord(handle_, stream), "recording an event");
  }

  double seconds_since(const Timestamp& other) const override {
    const Driver& driver = Driver::get();  // Unlike the GPU's, it refuses a forked child.
    const InContext inside = gpu_.enter();
    const OutsideCapture outside(driver);
    CUevent start = static_cast<const Event&>(other).handle_;
    for (CUevent event : {start, handle_}) {
      driver.check(driver.cuEventSynchronize(event), "waiting for an event");
    }
    float milliseconds = 0;
    driver.check(driver.cuEventElapsedTime(&milliseconds, start, handle_),
                 "reading the GPU's clock");
    return milliseconds * 1e-3;
  }

 private:
  const Gpu& gpu_;
  CUevent handle_ = nullptr;
};

// The result points to `together`.
CUlaunchConfig configure(const Grid& grid, const Stream& stream, CUlaunchAttribute& together) {
  if (grid.clustered) {
    together.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    together.value.clusterDim = {1, static_cast<unsigned>(grid.parts), 1};
  } else {
    together.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    together.value.cooperative = 1;
  }
  return {.gridDimX = static_cast<unsigned>(grid.blocks),
          .gridDimY = static_cast<unsigned>(grid.parts),
          .gridDimZ = 1,
          .blockDimX = static_cast<unsigned>(grid.threads),
          .blockDimY = 1,
          .blockDimZ = 1,
          .sharedMemBytes = static_cast<unsigned>(grid.shared_bytes),
          .hStream = native(stream),
          .attrs = &together,
          .numAttrs = grid.clustered || grid.cooperative ? 1U : 0U};
}

}  // namespace

StreamQueue::StreamQueue(Gpu& gpu, const Stream& stream, Allocator& fallback)
    : Queue(gpu.limits(), cuda::strategies()),
      gpu_(gpu),
      driver_(gpu.driver()),
      stream_(stream),
      fallback_(fallback),
      inside_(gpu.enter(native(stream))) {}

template <typename Name, typename Command>
CUresult StreamQueue::issue(const Name& name, const Command& command) {
  profile::CallRecord* call = profile::Recording::current();
  if (call == nullptr) return command();
  profile::KernelRecord kernel{name(), stream_.device()};
  CUresult result = CUDA_SUCCESS;
  if (is_capturing()) {  // Nothing runs now, and an event would become part of the graph.
    result = command();
  } else {
    auto before = std::make_unique<Event>(gpu_);
    auto after = std::make_unique<Event>(gpu_);
    before->record(native(stream_));
    result = command();
    after->record(native(stream_));
    kernel.before = std::move(before);
    kernel.after = std::move(after);
  }
  if (result == CUDA_SUCCESS) call->kernels.push_back(std::move(kernel));
  return result;
}

CUresult StreamQueue::issue_launch(const gpu::Launch& launch) {
  const Grid& grid = launch.grid;
  if (grid.blocks > INT32_MAX) {
    fail<UnsupportedError>("{} needs {} blocks, more than a GPU's limit of 2^31 - 1", launch.name,
                           grid.blocks);
  }
  // Each class of walk is a prefix of this one.
  kernels::AnyWalk walk;
  const int offset_bytes = offset_bytes_of(launch);
  if (launch.walk != nullptr) encode(launch.walk->walk, offset_bytes, walk);
  const KernelId kernel = KernelId::of(launch, offset_bytes);
  std::array<void*, 2> parameters{const_cast<std::byte*>(launch.arguments.data()), &walk};
  CUlaunchAttribute together{};
  const CUlaunchConfig config = configure(grid, stream_, together);
  // In place of a function, it is loaded into the stream's context if need be.
  auto* function = reinterpret_cast<CUfunction>(gpu_.find(kernel));
  const auto command = [&] {
    return driver_.cuLaunchKernelEx(&config, function, parameters.data(), nullptr);
  };
  return issue([&] { return kernel.text(); }, command);
}

void StreamQueue::launch(const gpu::Launch& launch) {
  driver_.check(issue_launch(launch), "launching a kernel");
}

bool StreamQueue::try_launch(const gpu::Launch& launch) {
  if (launch.grid.parts > most_cluster_blocks) return false;
  // Asking costs a microsecond, but a launch that is refused would end a capture.
  if (is_capturing() && !(launch.grid.clustered && holds_cluster(launch))) return false;
  const CUresult result = issue_launch(launch);
  if (result == CUDA_ERROR_INVALID_CLUSTER_SIZE || result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES ||
      result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE || result == CUDA_ERROR_NOT_SUPPORTED) {
    return false;
  }
  driver_.check(result, "launching a kernel");
  return true;
}

bool StreamQueue::holds_cluster(const gpu::Launch& launch) {
  const KernelId kernel = KernelId::of(launch, offset_bytes_of(launch));
  Grid one = launch.grid;
  one.blocks = 1;
  CUlaunchAttribute cluster{};
  const CUlaunchConfig config = configure(one, stream_, cluster);
  CUfunction function = nullptr;
  driver_.check(driver_.cuKernelGetFunction(&function, gpu_.find(kernel)), "loading a kernel");
  int clusters = 0;
  const CUresult result = driver_.cuOccupancyMaxActiveClusters(&clusters, function, &config);
  if (result == CUDA_ERROR_INVALID_CLUSTER_SIZE) return false;
  driver_.check(result, "asking about a cluster");
  return clusters > 0;
}

bool StreamQueue::copy_bytes(void* dst, const void* src, size_t bytes) {
  const auto command = [&] {
    return driver_.cuMemcpyAsync(device_pointer(dst), device_pointer(src), bytes, native(stream_));
  };
  driver_.check(issue([] { return "memcpy"; }, command), "copying");
  return true;
}

bool StreamQueue::set_bytes(void* dst, uint8_t value, size_t bytes) {
  const auto command = [&] {
    return driver_.cuMemsetD8Async(device_pointer(dst), value, bytes, native(stream_));
  };
  driver_.check(issue([] { return "memset"; }, command), "filling");
  return true;
}

void StreamQueue::wait(Whose whose) {
  driver_.check(driver_.cuStreamSynchronize(native(stream_)), "waiting for a stream");
  Gpu::bad_indices()->raise(stream_.caller(), whose);
}

void StreamQueue::download(void* host, const void* device, size_t bytes) {
  copy_bytes(host, device, bytes);
  wait(Whose::Any);
}

BadIndex* StreamQueue::open_record() {
  BadIndexRecords& records = *Gpu::bad_indices();
  const int slot = records.open(stream_.caller());
  return &records.opened()[slot];
}

}  // namespace strew::cuda

void strew::detail::cap_clusters(int blocks) { cuda::most_cluster_blocks = blocks; }
