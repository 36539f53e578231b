#include <gtest/gtest.h>
#include <oneapi/tbb/task_group.h>

#include <atomic>

#include "backend/cpu/runtime/threads.h"

namespace strew::cpu {
namespace {

TEST(Threads, EveryJobRunsInsideACancelledTask) {
  std::atomic<int> done = 0;
  tbb::task_group caller;
  caller.run_and_wait([&] {
    caller.cancel();
    run_jobs({}, 4, 100, [&](int64_t /*job*/) { ++done; });
  });
  EXPECT_EQ(done, 100);
}

}  // namespace
}  // namespace strew::cpu
