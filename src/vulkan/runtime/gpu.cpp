#include "vulkan/runtime/gpu.h"

#include <pthread.h>

#include <cstdio>
#include <cstdlib>

#include "profile/recording.h"
#include "vulkan/runtime/children.h"
#include "vulkan/runtime/instance.h"

namespace strew::vulkan {
namespace {

// Leaves the device idle, since its driver is about to shut down.
void finish(Gpu& gpu) try {
  gpu.timeline().wait();
  gpu.bad_index().print_unraised();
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

struct WaitAsThreadEnds {
  ~WaitAsThreadEnds() { wait_for_emulations(); }
};

class MarkedMoment final : public profile::Moment {
 public:
  MarkedMoment(Device device, std::shared_ptr<const Mark> mark)
      : device_(device), mark_(std::move(mark)) {}

  double seconds_since(const Moment& other) const override {
    const Mark& from = *static_cast<const MarkedMoment&>(other).mark_;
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
    auto* gpu = new Gpu(device, hardware);
    end_children_before_drivers();
    // Registered after the driver's own handlers, so it runs before them.
    std::atexit([] { for_each_started(finish); });
    if (hardware.limits.is_emulated) pthread_atfork(wait_for_emulations, nullptr, nullptr);
    return gpu;
  });
}

Gpu::Gpu(Device device, const Hardware& hardware)
    : context_(device, hardware),
      record_(Buffer::allocate(context_, Memory::kAlignment, {kHostMemory, kMappedMemory})),
      bad_index_(record_.host()),
      pipelines_(context_),
      timeline_(context_, pipelines_),
      memory_(context_, timeline_),
      transfers_(context_, timeline_, memory_) {}

Gpu::~Gpu() { context_.vk.vkDeviceWaitIdle(context_.handle()); }

void Gpu::launch(const KernelId& kernel, int64_t workgroups, std::span<const std::byte> arguments,
                 std::span<const std::byte> walk) {
  if (workgroups > UINT32_MAX) {
    fail<UnsupportedError>("{} needs {} workgroups, more than the limit of 2^32 - 1", kernel.name,
                           workgroups);
  }
  if (context_.hardware().limits.is_emulated) {
    thread_local const WaitAsThreadEnds waiter;
  }
  const Pipeline pipeline = pipelines_.find(kernel);
  const Launch launch{pipeline, workgroups, arguments, walk};
  profile::CallRecord* call = profile::Recording::current();
  if (call == nullptr) return timeline_.launch(launch);

  profile::KernelRecord record{kernel.name, context_.device()};
  const auto [before, after] = timeline_.launch_marked(launch);
  if (context_.hardware().clock_bits != 0) {
    record.before = std::make_unique<MarkedMoment>(record.device, before);
    record.after = std::make_unique<MarkedMoment>(record.device, after);
  }
  call->kernels.push_back(std::move(record));
}

void Gpu::synchronize() {
  timeline_.wait();
  bad_index_.raise();
}

}  // namespace strew::vulkan
