#include "cpu/threads.h"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/version.h>

#include <exception>
#include <mutex>

#include "core/fork.h"

namespace strew::cpu {
namespace {

// Waking a thread takes some microseconds, in which one core gets through about this many.
constexpr int64_t kElementsPerTask = 1 << 15;

// Keeps exceptions out of the executor, which may be anyone's.
struct Job {
  void (*body)(const void*, int);
  const void* context;
  std::mutex mutex = {};
  std::exception_ptr failure = nullptr;
  int failed_task = 0;

  static void run(void* self, int task) noexcept {
    Job& job = *static_cast<Job*>(self);
    try {
      job.body(job.context, task);
    } catch (...) {
      const std::lock_guard lock(job.mutex);
      if (job.failure && job.failed_task < task) return;
      job.failure = std::current_exception();
      job.failed_task = task;
    }
  }
};

}  // namespace

std::string default_pool_name() { return std::string("oneTBB ") + TBB_runtime_version(); }

int concurrency(const Stream& stream) {
  if (fork_generation() > 0) return 1;
  return stream.executor() != nullptr ? std::max(stream.executor()->concurrency(), 1)
                                      : tbb::this_task_arena::max_concurrency();
}

int task_count(const Stream& stream, int64_t units, int64_t elements) {
  const int64_t useful = std::min(units, elements / kElementsPerTask);
  return useful <= 1 ? 1 : static_cast<int>(std::min<int64_t>(useful, concurrency(stream)));
}

void run_erased(const Stream& stream, int tasks, void (*body)(const void*, int),
                const void* context) {
  if (tasks == 1) {
    body(context, 0);
    return;
  }
  Job job{body, context};
  if (stream.executor() != nullptr) {
    stream.executor()->run(tasks, Job::run, &job);
  } else {
    tbb::parallel_for(0, tasks, [&](int task) { Job::run(&job, task); });
  }
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace strew::cpu
