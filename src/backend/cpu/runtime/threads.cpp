#include "backend/cpu/runtime/threads.h"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/version.h>

#include <atomic>
#include <exception>
#include <mutex>

#include "backend/cpu/runtime/machine.h"
#include "backend/cpu/runtime/stalls.h"
#include "core/fork.h"

namespace strew::cpu {
namespace {

using Clock = Stalls::Clock;

// About what one core moves.
constexpr double kBytesPerNanosecond = 10;

constinit thread_local Stalls stalls;

// Keeps exceptions out of the executor, which may belong to the host application.
struct Jobs {
  void (*body)(const void*, int64_t);
  const void* context;
  int64_t count;
  std::atomic<int64_t> next;
  std::atomic<Clock::rep> worked = 0;
  std::mutex mutex = {};
  std::exception_ptr failure = nullptr;
  int64_t failed_job = 0;

  // A task starts with the job of its own number, so that a thread meets the same data in each
  // call, and may find it in its cache.
  static void run(void* self, int task) noexcept {
    Jobs& jobs = *static_cast<Jobs*>(self);
    int64_t job = task;
    try {
      const Clock::time_point start = Clock::now();
      for (; job < jobs.count; job = jobs.next++) jobs.body(jobs.context, job);
      jobs.worked += (Clock::now() - start).count();
    } catch (...) {
      const std::lock_guard lock(jobs.mutex);
      if (jobs.failure && jobs.failed_job < job) return;
      jobs.failure = std::current_exception();
      jobs.failed_job = job;
    }
  }
};

void run_on_default_pool(int tasks, Jobs& jobs) {
  // A caller's own task may have been cancelled, which must not cancel these.
  tbb::task_group_context own(tbb::task_group_context::isolated);
  std::atomic<int> begun = 0;
  try {
    tbb::parallel_for(0, tasks, [&](int /*task*/) { Jobs::run(&jobs, begun++); }, own);
  } catch (const std::exception&) {
    // The pool could not start a thread. The tasks that began have ended.
    while (begun < tasks) Jobs::run(&jobs, begun++);
  }
}

class CallingThread final : public Executor {
 public:
  int concurrency() const override { return 1; }
  void run(int count, Task task, void* context) override {
    for (int i = 0; i < count; ++i) task(context, i);
  }
};

}  // namespace

std::string default_pool_name() { return std::string("oneTBB ") + TBB_runtime_version(); }

int concurrency(const Stream& stream) {
  if (fork_generation() > 0) return 1;
  return stream.executor() != nullptr ? std::max(stream.executor()->concurrency(), 1)
                                      : tbb::this_task_arena::max_concurrency();
}

Stream without_threads(const Stream& stream) {
  static auto* const calling_thread = new CallingThread;  // Outlives any static that calls strew.
  return stream.with(*calling_thread);
}

int task_count(const Stream& stream, int64_t units, double bytes) {
  // A host's pool has usually just run, and is still spinning. The default one must be woken.
  const int64_t least = limits().task_bytes * (stream.executor() != nullptr ? 1 : 3);
  if (units < 2 || bytes < 2.0 * least) return 1;
  // Once some threads must be woken, the others cost little more, and repay a smaller share.
  constexpr int kFinest = 8;
  const double useful = std::min<double>(units, kFinest * bytes / least);
  const std::chrono::duration<double, std::nano> alone(bytes / kBytesPerNanosecond);
  if (stalls.outlasts(Clock::now(), alone)) return 1;
  return static_cast<int>(std::min<double>(useful, concurrency(stream)));
}

void run_erased(const Stream& stream, int tasks, int64_t jobs, void (*body)(const void*, int64_t),
                const void* context) {
  tasks = static_cast<int>(std::min<int64_t>(tasks, jobs));
  if (tasks <= 1) {
    for (int64_t job = 0; job < jobs; ++job) body(context, job);
    return;
  }
  Jobs shared{body, context, jobs, tasks};
  const Clock::time_point start = Clock::now();
  if (stream.executor() != nullptr) {
    stream.executor()->run(tasks, Jobs::run, &shared);
  } else {
    run_on_default_pool(tasks, shared);
  }
  if (shared.failure) std::rethrow_exception(shared.failure);
  const Clock::time_point end = Clock::now();
  if (limits().heeds_stalls) stalls.record(end, end - start - Clock::duration(shared.worked));
}

}  // namespace strew::cpu
