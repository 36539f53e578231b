#include <gtest/gtest.h>
#include <oneapi/tbb/task_group.h>

#include <atomic>

#include "backend/cpu/runtime/stalls.h"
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

TEST(Threads, RepeatedStallsKeepShorterJobsOnTheCallingThreadForAWhile) {
  using namespace std::chrono_literals;
  const Stalls::Clock::time_point now(1h);
  Stalls stalls;
  EXPECT_FALSE(stalls.outlasts(now, 50us));
  for (const auto lost : {-3000us, 499us, 499us}) stalls.record(now, lost);
  EXPECT_FALSE(stalls.outlasts(now, 50us));
  stalls.record(now - 228ms, 4ms);
  stalls.record(now - 100ms, 4ms);
  EXPECT_FALSE(stalls.outlasts(now - 99ms, 50us));

  stalls.record(now, 4ms);
  stalls.record(now + 1ms, -10ms);
  EXPECT_TRUE(stalls.outlasts(now + 127ms, 3ms));
  EXPECT_FALSE(stalls.outlasts(now + 127ms, 5ms));
  EXPECT_FALSE(stalls.outlasts(now + 128ms, 50us));

  stalls.record(now, 10min);
  EXPECT_TRUE(stalls.outlasts(now + 900ms, 29ms));
  EXPECT_FALSE(stalls.outlasts(now + 900ms, 31ms));
  EXPECT_FALSE(stalls.outlasts(now + 1s, 50us));
}

}  // namespace
}  // namespace strew::cpu
