// Running work on the stream's executor, or on oneTBB.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "strew/stream.h"

namespace strew::cpu {

std::string default_pool_name();

/// 1 in a forked child, whose pools have lost their threads.
int concurrency(const Stream& stream);

/// How many tasks to give `units` independent pieces that together touch `elements`.
int task_count(const Stream& stream, int64_t units, int64_t elements);

struct Range {
  int64_t begin;
  int64_t end;
};

/// Part `part` of [0, count) cut into `parts` nearly equal ones.
inline Range share_of(int64_t count, int64_t part, int64_t parts) {
  const auto start = [&](int64_t p) { return count / parts * p + std::min(p, count % parts); };
  return {start(part), start(part + 1)};
}

void run_erased(const Stream& stream, int tasks, void (*body)(const void*, int),
                const void* context);

/// Calls `body(task)` for each task. If any throw, rethrows the exception of the lowest.
template <typename Body>
void run_tasks(const Stream& stream, int tasks, const Body& body) {
  const auto call = [](const void* context, int task) {
    (*static_cast<const Body*>(context))(task);
  };
  run_erased(stream, tasks, call, &body);
}

/// Calls `body(range)` on ranges that cover [0, units).
template <typename Body>
void parallel_for(const Stream& stream, int64_t units, int64_t elements, const Body& body) {
  const int tasks = task_count(stream, units, elements);
  run_tasks(stream, tasks, [&](int task) { body(share_of(units, task, tasks)); });
}

}  // namespace strew::cpu
