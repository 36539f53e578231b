#include "backend/vulkan/runtime/gpu.h"

#include <pthread.h>

#include <cstdio>
#include <cstdlib>

#include "backend/vulkan/runtime/device/instance.h"
#include "backend/vulkan/runtime/probe/probe.h"
#include "backend/vulkan/walks.h"
#include "profile/recording.h"

namespace strew::vulkan {
namespace {

// Leaves the device idle, since its driver is about to shut down.
void finish(Gpu& gpu) try {
  gpu.timeline().wait();
  gpu.bad_indices().print_unraised();
  gpu.pipelines().save();
} catch (const Error& error) {
  std::fprintf(stderr, "strew: %s\n", error.what());
}

// lavapipe compiles a kernel as it first runs it, on a thread of its own. That must not overlap a
// fork, whose child would hang at exit on the compiler's locks. Nor may it last until `finish`,
// by when the compiler's statics are gone; only a thread's own objects go earlier than those.
void wait_for_emulations() {
  Gpu::for_each_started([](Gpu& gpu) {
    try {
      if (gpu.context().hardware().limits.is_emulated) gpu.timeline().wait();
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): the next call throws it too.
    }
  });
}

// Encodes it, and leaves out the unused axes.
std::span<const std::byte> bytes_of(const Walk& walk, kernels::ByteWalk& encoded) {
  static_assert(sizeof(encoded) <= gpu::kMostArgumentBytes);
  for (int k = 0; k < kOperands; ++k) encoded.first[k] = walk.operands[k].at();
  encode(walk, encoded);
  const size_t unused = kernels::kMostAxes - std::max(encoded.rank, 2U);
  return std::as_bytes(std::span(&encoded, 1))
      .first(sizeof(encoded) - unused * sizeof(kernels::DeviceAxis));
}

struct WaitAsThreadEnds {
  ~WaitAsThreadEnds() { wait_for_emulations(); }
};

class MarkTimestamp final : public profile::Timestamp {
 public:
  MarkTimestamp(Device device, std::shared_ptr<const Mark> mark)
      : device_(device), mark_(std::move(mark)) {}

  double seconds_since(const Timestamp& other) const override {
    const Mark& from = *static_cast<const MarkTimestamp&>(other).mark_;
    return Gpu::of(device_).timeline().seconds_between(from, *mark_);
  }

 private:
  Device device_;
  std::shared_ptr<const Mark> mark_;
};

}  // namespace

Gpu& Gpu::of(Device device) {
  if (Gpu* gpu = if_started(device)) return *gpu;
  const Hardware& hardware = Instance::get().hardware(device);
  return start_once(device, [&] {
    auto* gpu = new Gpu(device, probed(device, hardware));
    // Registered after the driver's own handlers, so it runs before them.
    std::atexit([] { for_each_started(finish); });
    if (hardware.limits.is_emulated) pthread_atfork(wait_for_emulations, nullptr, nullptr);
    return gpu;
  });
}

Gpu::Gpu(Device device, const Hardware& hardware)
    : context_(device, hardware),
      records_(Buffer::allocate(context_, BadIndexRecords::kBytes, {kHostMemory, kMappedMemory})),
      bad_indices_(records_.host()),
      pipelines_(context_),
      timeline_(context_, pipelines_),
      memory_(context_, timeline_),
      transfers_(context_, timeline_, memory_) {}

Gpu::~Gpu() { context_.vk.vkDeviceWaitIdle(context_.handle()); }

void Gpu::launch(const gpu::Launch& launch) {
  const Limits& limits = context_.hardware().limits;
  const int64_t workgroups = launch.grid.blocks * launch.grid.parts;
  if (workgroups > UINT32_MAX) {
    fail<UnsupportedError>("{} needs {} workgroups, more than the limit of 2^32 - 1", launch.name,
                           workgroups);
  }
  if (limits.is_emulated) {
    thread_local const WaitAsThreadEnds waiter;
  }
  const Pipeline pipeline = pipelines_.find(KernelId::of(launch, limits));
  kernels::ByteWalk walk;
  const Dispatch dispatch{
      pipeline,
      workgroups,
      launch.grid.threads * launch.grid.depth,
      launch.arguments,
      launch.walk != nullptr ? bytes_of(launch.walk->walk, walk) : std::span<const std::byte>(),
      launch.dependence};
  profile::CallRecord* call = profile::Recording::current();
  if (call == nullptr) return timeline_.launch(dispatch);

  profile::KernelRecord record{launch.name, context_.device()};
  const auto [before, after] = timeline_.launch_marked(dispatch);
  if (context_.hardware().clock_bits != 0) {
    record.before = std::make_unique<MarkTimestamp>(record.device, before);
    record.after = std::make_unique<MarkTimestamp>(record.device, after);
  }
  call->kernels.push_back(std::move(record));
}

void Gpu::synchronize(detail::Caller caller, Whose whose) {
  timeline_.wait();
  bad_indices_.raise(caller, whose);
}

// The kernel may still be meeting bad indices, and one mistake should raise once.
void Gpu::raise_bad_index(detail::Caller caller, Whose whose) {
  if (bad_indices_.is_due(caller, whose)) synchronize(caller, whose);
}

}  // namespace strew::vulkan
