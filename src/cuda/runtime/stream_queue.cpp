#include "cuda/runtime/stream_queue.h"

#include <atomic>
#include <climits>

#include "cuda/runtime/event.h"
#include "strew/detail/testing.h"

namespace strew::cuda {
namespace {

std::atomic<int> most_cluster_blocks = INT_MAX;

// The result points to `cluster`.
CUlaunchConfig configure(const Grid& grid, const Stream& stream, CUlaunchAttribute& cluster) {
  cluster.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
  cluster.value.clusterDim = {1, static_cast<unsigned>(grid.parts), 1};
  return {.gridDimX = static_cast<unsigned>(grid.blocks),
          .gridDimY = static_cast<unsigned>(grid.parts),
          .gridDimZ = 1,
          .blockDimX = static_cast<unsigned>(grid.threads),
          .blockDimY = 1,
          .blockDimZ = 1,
          .sharedMemBytes = static_cast<unsigned>(grid.shared_bytes),
          .hStream = native(stream),
          .attrs = &cluster,
          .numAttrs = grid.clustered ? 1U : 0U};
}

}  // namespace

StreamQueue::StreamQueue(Gpu& gpu, const Stream& stream, Allocator& fallback)
    : Queue(gpu.limits(), gpu.bad_index().address()),
      gpu_(gpu),
      driver_(gpu.driver()),
      stream_(stream),
      fallback_(fallback),
      inside_(gpu.enter()) {}

template <typename Name, typename Command>
void StreamQueue::issue(const Name& name, const Command& command) {
  profile::CallRecord* call = profile::Recording::current();
  if (call == nullptr) return command();
  profile::KernelRecord kernel{name(), stream_.device()};
  if (is_capturing()) {  // Nothing runs now, and an event would become part of the graph.
    command();
  } else {
    auto before = std::make_unique<Event>(gpu_);
    auto after = std::make_unique<Event>(gpu_);
    before->record(native(stream_));
    command();
    after->record(native(stream_));
    kernel.before = std::move(before);
    kernel.after = std::move(after);
  }
  call->kernels.push_back(std::move(kernel));
}

void StreamQueue::launch(const KernelId& kernel, const Grid& grid, const void* arguments,
                         const kernels::AnyWalk& walk) {
  if (grid.blocks > INT32_MAX) {
    fail<UnsupportedError>("{} needs {} blocks, more than a GPU's limit of 2^31 - 1", kernel.name,
                           grid.blocks);
  }
  std::array<void*, 2> parameters{const_cast<void*>(arguments),
                                  const_cast<kernels::AnyWalk*>(&walk)};
  CUlaunchAttribute cluster{};
  const CUlaunchConfig config = configure(grid, stream_, cluster);
  CUfunction function = gpu_.function(kernel);
  const auto command = [&] {
    driver_.check(driver_.cuLaunchKernelEx(&config, function, parameters.data(), nullptr),
                  "launching a kernel");
  };
  issue([&] { return kernel.text(); }, command);
}

bool StreamQueue::has_room(const KernelId& kernel, const Grid& grid) {
  if (grid.parts > most_cluster_blocks) return false;
  Grid one = grid;
  one.blocks = 1;
  CUlaunchAttribute cluster{};
  const CUlaunchConfig config = configure(one, stream_, cluster);
  int clusters = 0;
  const CUresult result =
      driver_.cuOccupancyMaxActiveClusters(&clusters, gpu_.function(kernel), &config);
  if (result == CUDA_ERROR_INVALID_CLUSTER_SIZE) return false;
  driver_.check(result, "asking about a cluster");
  return clusters > 0;
}

void StreamQueue::copy_bytes(void* dst, const void* src, size_t bytes) {
  const auto command = [&] {
    driver_.check(
        driver_.cuMemcpyAsync(device_pointer(dst), device_pointer(src), bytes, native(stream_)),
        "copying");
  };
  issue([] { return "memcpy"; }, command);
}

void StreamQueue::set_bytes(void* dst, uint8_t value, size_t bytes) {
  const auto command = [&] {
    driver_.check(driver_.cuMemsetD8Async(device_pointer(dst), value, bytes, native(stream_)),
                  "filling");
  };
  issue([] { return "memset"; }, command);
}

void StreamQueue::wait() {
  driver_.check(driver_.cuStreamSynchronize(native(stream_)), "waiting for a stream");
  gpu_.bad_index().raise();
}

bool StreamQueue::is_capturing() const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  driver_.check(driver_.cuStreamIsCapturing(native(stream_), &status), "asking about a stream");
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace strew::cuda

void strew::detail::cap_clusters(int blocks) { cuda::most_cluster_blocks = blocks; }
