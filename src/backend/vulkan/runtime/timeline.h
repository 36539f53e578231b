#pragma once

#include <atomic>
#include <mutex>

#include "backend/vulkan/runtime/batch.h"

namespace strew::vulkan {

/// All the work of one device, in one order. Every stream shares it: Apple's GPUs have one queue,
/// and a barrier holds up a whole queue anyway.
///
/// A submission costs as much as several small kernels, so commands gather in a batch until it is
/// full, is worth a submission, or is waited for. A launch that could meet the driver's watchdog is
/// spread over several. Any thread may call, and none waits for the GPU while it holds the lock.
/// Every call throws `DeviceError` once the device is lost.
class Timeline {
 public:
  /// A caller who gets this far ahead of the GPU waits for it.
  static constexpr int kBatches = 8;

  Timeline(Context& context, const Pipelines& pipelines);

  void launch(const Dispatch& launch);
  /// Returns the points just before and after it. Nothing comes between them unless it is spread.
  std::array<std::shared_ptr<const Mark>, 2> launch_marked(const Dispatch& launch);
  /// Returns the batch that it is in.
  Tick copy(Place dst, Place src, uint64_t bytes);
  /// The point after all that has been queued.
  std::shared_ptr<const Mark> mark();
  /// The batch that holds the last of it.
  Tick newest();

  /// Submits the open batch if it would keep the GPU busy for longer than that takes.
  void submit_if_worthwhile();
  /// Submits the batch if it is still open, as the three after it do.
  void submit(Tick tick);
  bool has_reached(Tick tick);
  void wait(Tick tick);
  /// The device must have a clock.
  double seconds_between(const Mark& from, const Mark& to);
  /// For all that has been queued.
  void wait() { wait(newest()); }

 private:
  template <typename Record>
  Tick record(const Record& command);
  template <typename Visit>
  void record_in_parts(const Dispatch& launch, const Visit& visit);
  std::shared_ptr<const Mark> mark_in(Batch& open);
  uint64_t clock_at(const Mark& mark);
  void submit_open_batch();
  /// The last batch that the GPU has finished.
  Tick progress();
  void await(Tick tick);
  Batch& batch(Tick tick) { return batches_[tick % kBatches]; }

  Context& context_;
  Owned<VkSemaphore> semaphore_;
  /// The GPU is known to be this far, at least.
  std::atomic<Tick> reached_ = 0;
  std::mutex mutex_;
  std::vector<Batch> batches_;
  /// The newest batch, and whether it is still to be submitted.
  Tick newest_ = 0;
  bool is_open_ = false;
};

}  // namespace strew::vulkan
