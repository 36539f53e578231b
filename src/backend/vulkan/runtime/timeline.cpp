#include "backend/vulkan/runtime/timeline.h"

#include <chrono>

#include "core/arithmetic.h"

namespace strew::vulkan {
namespace {

// A core holds about 8 workgroups at once, and two rounds of them outlast a submission.
constexpr int64_t kWorthwhileWorkgroupsPerMultiprocessor = 16;
// A driver takes up to 60 µs to wake a thread, which shows in any wait that is shorter than this.
constexpr std::chrono::microseconds kPolling{1000};

Owned<VkSemaphore> create_semaphore(Context& context) {
  const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                       .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  return context.create(context.vk.vkCreateSemaphore, context.vk.vkDestroySemaphore,
                        {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type},
                        "creating a semaphore");
}

}  // namespace

Timeline::Timeline(Context& context, const Pipelines& pipelines)
    : context_(context), semaphore_(create_semaphore(context)) {
  batches_.reserve(kBatches);
  for (int i = 0; i < kBatches; ++i) batches_.emplace_back(context, pipelines);
}

template <typename Record>
Tick Timeline::record(const Record& command) {
  std::unique_lock lock(mutex_);
  while (!is_open_ && newest_ >= reached_ + kBatches) {
    const Tick oldest = newest_ + 1 - kBatches;
    lock.unlock();
    await(oldest);
    lock.lock();
  }
  context_.check_not_lost();
  if (!is_open_) {
    batch(newest_ + 1).begin();
    ++newest_;
    is_open_ = true;
  }
  command(batch(newest_));
  if (batch(newest_).is_full()) submit_open_batch();
  return newest_;
}

// No workgroup waits for another, so a launch can be cut anywhere.
template <typename Visit>
void Timeline::record_in_parts(const Dispatch& launch, const Visit& visit) {
  const int64_t most = ceil_div(context_.hardware().batch_steps, launch.steps_each);
  Dispatch part = launch;
  for (int64_t done = 0; done < launch.workgroups; done += most) {
    part.first_workgroup = done;
    part.workgroups = std::min(most, launch.workgroups - done);
    record([&](Batch& open) { visit(open, part); });
  }
}

void Timeline::launch(const Dispatch& launch) {
  record_in_parts(launch, [](Batch& open, const Dispatch& part) { open.launch(part); });
}

std::array<std::shared_ptr<const Mark>, 2> Timeline::launch_marked(const Dispatch& launch) {
  std::array<std::shared_ptr<const Mark>, 2> marks;
  record_in_parts(launch, [&](Batch& open, const Dispatch& part) {
    if (marks[0] == nullptr) marks[0] = mark_in(open);
    open.launch(part);
    marks[1] = mark_in(open);
  });
  return marks;
}

Tick Timeline::copy(Place dst, Place src, uint64_t bytes) {
  return record([&](Batch& open) { open.copy(dst, src, bytes); });
}

std::shared_ptr<const Mark> Timeline::mark() {
  std::shared_ptr<const Mark> mark;
  record([&](Batch& open) { mark = mark_in(open); });
  return mark;
}

std::shared_ptr<const Mark> Timeline::mark_in(Batch& open) {
  auto mark = std::make_shared<Mark>();
  mark->tick = newest_;
  if (context_.hardware().clock_bits != 0) open.read_clock(mark);
  return mark;
}

Tick Timeline::newest() {
  const std::lock_guard lock(mutex_);
  return newest_;
}

// Submissions leave gaps on the GPU. So while it is busy, batches grow until they match its
// backlog.
void Timeline::submit_if_worthwhile() {
  const int64_t enough =
      kWorthwhileWorkgroupsPerMultiprocessor * context_.hardware().limits.multiprocessors;
  const std::lock_guard lock(mutex_);
  if (!is_open_ || batch(newest_).workgroups() < enough) return;
  int64_t backlog = 0;
  for (Tick tick = progress() + 1; tick < newest_; ++tick) backlog += batch(tick).workgroups();
  if (batch(newest_).workgroups() >= backlog) submit_open_batch();
}

void Timeline::submit(Tick tick) {
  const std::lock_guard lock(mutex_);
  context_.check_not_lost();
  if (is_open_ && tick == newest_) submit_open_batch();
}

bool Timeline::has_reached(Tick tick) {
  submit(tick);
  return progress() >= tick;
}

Tick Timeline::progress() {
  Tick value = 0;
  context_.check(
      context_.vk.vkGetSemaphoreCounterValue(context_.handle(), semaphore_.get(), &value),
      "asking how far the GPU is");
  return value;
}

void Timeline::wait(Tick tick) {
  submit(tick);
  await(tick);
}

double Timeline::seconds_between(const Mark& from, const Mark& to) {
  const Hardware& hardware = context_.hardware();
  const uint64_t steps = clock_at(to) - clock_at(from);
  // A narrow clock wraps around.
  const int unused = 64 - hardware.clock_bits;
  return (static_cast<int64_t>(steps << unused) >> unused) * hardware.clock_nanoseconds * 1e-9;
}

uint64_t Timeline::clock_at(const Mark& mark) {
  wait(mark.tick);
  const std::lock_guard lock(mutex_);
  if (!mark.clock) batch(mark.tick).collect_clocks();
  return *mark.clock;
}

void Timeline::submit_open_batch() {
  is_open_ = false;
  batch(newest_).submit(semaphore_.get(), newest_);
}

void Timeline::await(Tick tick) {
  context_.check_not_lost();
  Tick known = reached_;
  if (known >= tick) return;
  // An emulation needs the processor itself.
  if (!context_.hardware().limits.is_emulated) {
    const auto deadline = std::chrono::steady_clock::now() + kPolling;
    while (progress() < tick && std::chrono::steady_clock::now() < deadline) {
    }
  }
  VkSemaphore semaphore = semaphore_.get();
  const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                 .semaphoreCount = 1,
                                 .pSemaphores = &semaphore,
                                 .pValues = &tick};
  context_.check_vital(context_.vk.vkWaitSemaphores(context_.handle(), &info, UINT64_MAX));
  while (known < tick && !reached_.compare_exchange_weak(known, tick)) {
  }
}

}  // namespace strew::vulkan
