#include <gtest/gtest.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "backend/cpu/runtime/machine.h"
#include "backend/cpu/runtime/stalls.h"
#include "backend/cpu/runtime/threads.h"
#include "strew/ops.h"
#include "support/lenders.h"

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
  for (int call = 0; call < 99; ++call) stalls.record(now, 499us);
  for (int call = 0; call < 7; ++call) stalls.record(now, 4ms);
  EXPECT_FALSE(stalls.outlasts(now, 50us));

  stalls.record(now, 4ms);  // It is now 2 ms in debt.
  EXPECT_TRUE(stalls.outlasts(now + 191ms, 3ms));
  EXPECT_FALSE(stalls.outlasts(now + 191ms, 5ms));
  EXPECT_FALSE(stalls.outlasts(now + 192ms, 50us));
  stalls.record(now + 192ms, 4ms);
  EXPECT_FALSE(stalls.outlasts(now + 192ms, 50us));

  stalls.record(now + 192ms, 10min);
  EXPECT_TRUE(stalls.outlasts(now + 2s, 29ms));
  EXPECT_FALSE(stalls.outlasts(now + 2s, 31ms));
  EXPECT_FALSE(stalls.outlasts(now + 3s, 50us));
}

TEST(Threads, ALongBusySpellIsSoonForgotten) {
  using namespace std::chrono_literals;
  const Stalls::Clock::time_point now(1h);
  Stalls stalls;
  for (int call = 0; call < 9999; ++call) stalls.record(now, 4ms);
  EXPECT_TRUE(stalls.outlasts(now + 1s, 50us));
  EXPECT_FALSE(stalls.outlasts(now + 2s, 50us));
  stalls.record(now, -34ms);
  EXPECT_FALSE(stalls.outlasts(now, 50us));
}

TEST(Threads, AJobTakesManyThreadsOrNone) {
  test::Backwards pool(99);
  const Stream stream = Stream().with(pool);
  const double least = 2.0 * limits().task_bytes;
  EXPECT_EQ(task_count(stream, 999, least - 1), 1);
  EXPECT_EQ(task_count(stream, 999, least), 16);
  EXPECT_EQ(task_count(stream, 5, least), 5);
}

TEST(Threads, ALoneTaskClearsTheSmallTableThatItFills) {
  const auto tasks_for = [](int64_t entries, int64_t bins) {
    const std::vector<int32_t> x(entries, 1);
    std::vector<int64_t> counts(bins, -1);
    test::Backwards pool(2);
    bincount({counts.data(), DType::Int64, Layout({bins})},
             {x.data(), DType::Int32, Layout({entries})}, {}, Stream().with(pool));
    EXPECT_EQ(counts[1], entries);
    EXPECT_EQ(std::ranges::count(counts, 0), bins - 1);
    return pool.tasks;
  };
  const int64_t cached = 8 * limits().core_cache / int64_t{sizeof(int64_t)};
  EXPECT_EQ(tasks_for(cached / 4, cached), 0);
  EXPECT_EQ(tasks_for(cached / 4 - 1, cached), 2);
  EXPECT_EQ(tasks_for(cached, cached + 1), 2);
}

TEST(Threads, StallsThatTheThreadsHaveRepaidChangeNothing) {
  using namespace std::chrono_literals;
  const Stalls::Clock::time_point now(1h);
  Stalls stalls;
  for (int call = 0; call < 999; ++call) {
    stalls.record(now, call % 11 == 0 ? 4ms : -400us);
    ASSERT_FALSE(stalls.outlasts(now, 50us));
  }
}

}  // namespace
}  // namespace strew::cpu
