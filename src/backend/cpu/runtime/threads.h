// Running work on the stream's executor, or on oneTBB.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include "profile/recording.h"
#include "strew/stream.h"

namespace strew::cpu {

using profile::HostKernel;

std::string default_pool_name();

/// 1 in a forked child, whose pools have lost their threads.
int concurrency(const Stream& stream);

/// The same stream on the calling thread alone, for work nested inside a task.
Stream without_threads(const Stream& stream);

/// How many tasks to give `units` independent pieces that together take as long as moving `bytes`.
/// On a busy machine, the answer may change from one call to the next.
int task_count(const Stream& stream, int64_t units, double bytes);

struct Range {
  int64_t begin;
  int64_t end;

  int64_t size() const { return end - begin; }
};

/// Part `part` of [0, count) cut into `parts` nearly equal ones.
inline Range part_of(int64_t count, int64_t part, int64_t parts) {
  const auto start = [&](int64_t p) { return count / parts * p + std::min(p, count % parts); };
  return {start(part), start(part + 1)};
}

void run_erased(const Stream& stream, int tasks, int64_t jobs, void (*body)(const void*, int64_t),
                const void* context);

/// Calls `body(job)` for each job, on `tasks` threads that take the next one as they come free. If
/// any throw, rethrows the exception of the lowest-numbered job.
template <typename Body>
void run_jobs(const Stream& stream, int tasks, int64_t jobs, const Body& body) {
  const auto call = [](const void* context, int64_t job) {
    (*static_cast<const Body*>(context))(job);
  };
  run_erased(stream, tasks, jobs, call, &body);
}

/// Calls `body(task, range)` for each task, on equal ranges that cover [0, units).
template <typename Body>
void run_parts(const Stream& stream, int tasks, int64_t units, const Body& body) {
  run_jobs(stream, tasks, tasks, [&](int64_t task) { body(task, part_of(units, task, tasks)); });
}

/// Calls `body(range)` on ranges that cover [0, units).
template <typename Body>
void parallel_for(const Stream& stream, int64_t units, double bytes, const Body& body) {
  run_parts(stream, task_count(stream, units, bytes), units,
            [&](int64_t /*task*/, Range range) { body(range); });
}

/// The same, on ranges that do not depend on the number of threads. That matters to the bits: a
/// vector loop and its scalar tail may keep different ones of two NaNs.
template <typename Body>
void parallel_for_fixed(const Stream& stream, int64_t units, int64_t bytes, const Body& body) {
  constexpr int64_t kPartBytes = 64 << 10;
  const int64_t parts = std::clamp<int64_t>(bytes / kPartBytes, 1, units);
  run_jobs(stream, task_count(stream, parts, bytes), parts,
           [&](int64_t part) { body(part_of(units, part, parts)); });
}

}  // namespace strew::cpu
