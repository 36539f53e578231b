// Threads, runs of errors, a cap on memory and an early exit. Each ends in the right result or a
// clear error, and the next call works.
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <latch>
#include <thread>

#include "support/backend.h"
#include "support/environment.h"

namespace strew::test {
namespace {

using enum DType;
using testing::ExitedWithCode;

class Survival : public OnEachBackend {
 protected:
  // A forked child cannot use its parent's device, so a death test starts a new process.
  Survival() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};
STREW_INSTANTIATE(Survival);

// Caps the address space at `room` bytes more than are in use, for as long as it lives.
class MemoryCap {
 public:
  explicit MemoryCap(rlim_t room) {
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    getrlimit(RLIMIT_AS, &before_);
    const rlimit capped{pages * sysconf(_SC_PAGESIZE) + room, before_.rlim_max};
    EXPECT_EQ(setrlimit(RLIMIT_AS, &capped), 0);
  }
  MemoryCap(const MemoryCap&) = delete;
  MemoryCap& operator=(const MemoryCap&) = delete;
  ~MemoryCap() { setrlimit(RLIMIT_AS, &before_); }

 private:
  rlimit before_{};
};

// Calls of every family, whose result depends on each one. They are large enough for the CPU to
// use its threads.
class Chain {
 public:
  static constexpr int64_t kRows = 256;

  explicit Chain(Random& random) : values_(kRows * kWidth), index_(kRows) {
    for (float& value : values_) value = static_cast<float>(random.between(-99, 99)) / 64;
    for (int64_t& row : index_) row = random.between(0, kRows - 1);
  }

  std::vector<float> run(const Stream& stream) const {
    const auto fresh = [&](Ints shape, DType dtype = Float32) {
      return Tensor::allocate(shape, dtype, stream.device());
    };
    const Tensor x = fresh({kRows, kWidth});
    const Tensor rows = fresh({kRows, kWidth});
    const Tensor index = fresh({kRows}, Int64);
    const Tensor dots = fresh({kRows});
    const Tensor bins = fresh({kRows});
    copy(index, ConstView(index_.data(), Int64, index), stream);
    copy(x, ConstView(values_.data(), Float32, Layout(x.shape(), {1, kRows})), stream);
    index_select(rows, x, 0, index, {}, stream);
    fill(x, 1, stream);
    index_add(x, 0, index, rows, {.deterministic = true}, stream);
    softmax(x, x, 1, stream);
    const Grouping grouping = Grouping::of_index(index, kRows, {}, stream);
    softmax_groups(rows, 0, grouping, rows, SoftmaxKind::Plain, stream);
    reduce_groups(x, 0, grouping, rows, {}, stream);
    dot_groups(dots, grouping, x, rows, index, stream);
    bincount(bins, index, {dots, true}, stream);
    std::vector<float> result(kRows);
    copy(View(result.data(), Float32, bins), bins, stream);
    return result;
  }

 private:
  static constexpr int64_t kWidth = 256;

  std::vector<float> values_;
  std::vector<int64_t> index_;
};

// The threads come first, so that they also meet in compiling the kernels.
TEST_P(Survival, SixteenThreadsOnTheirOwnStreamsGetWhatOneWould) {
  constexpr int kThreads = 16;
  std::vector<Chain> chains;
  while (chains.size() < kThreads) chains.emplace_back(random);
  std::array<std::array<std::vector<float>, 2>, kThreads> results;
  std::latch start(kThreads);
  std::array<std::thread, kThreads> threads;
  for (int i = 0; i < kThreads; ++i) {
    threads[i] = std::thread([&, i] {
      const Stream own = new_stream(GetParam());
      start.arrive_and_wait();
      for (auto& result : results[i]) result = chains[i].run(own);
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (int i = 0; i < kThreads; ++i) {
    const std::vector<float> alone = chains[i].run(stream);
    EXPECT_TRUE(results[i][0] == alone && results[i][1] == alone) << "thread " << i;
  }
  EXPECT_TRUE(results[0][0] != results[1][0]);
}

TEST_P(Survival, AThousandBadIndicesInARowAreEachRaisedOnce) {
  const Chain chain(random);
  const std::vector<float> before = chain.run(stream);
  const Guarded x = place(Array::full(Float32, {4, 4}, 1));
  const Guarded out = place(Array::full(Float32, {4, 4}, 0));
  const Guarded bins = poisoned(Int64, {4});
  const Guarded index = list(Int64, {3, 1, 0, 2});
  const Grouping grouping = Grouping::of_index(index, 4, {}, stream);
  const std::array<std::function<void()>, 5> calls{
      [&] { index_select(out, x, 0, index, {}, stream); },
      [&] { index_add(out, 0, index, x, {}, stream); }, [&] { bincount(bins, index, {}, stream); },
      [&] { Grouping::of_index(index, 4, {}, stream); },
      [&] { reduce_groups(out, 0, grouping, x, {.rows = index}, stream); }};
  for (int64_t number = 0; number < 1000; ++number) {
    const int64_t bad = number % 2 == 0 ? number + 4 : -number;
    copy(index.select(0, 2), ConstView(&bad, Int64, {}), stream);
    const auto error = bad_index_of(calls[number % calls.size()]);
    ASSERT_TRUE(error) << number;
    ASSERT_TRUE(error->index() == bad && error->position() == 2) << error->what();
  }
  out.read();  // Checks the guards.
  bins.read();
  EXPECT_TRUE(chain.run(stream) == before);
}

TEST_P(Survival, ImpossibleSizesAreRefusedWithoutTheMemoryForThem) {
  constexpr int64_t kVast = int64_t{1} << 62;
  constexpr int64_t kLarge = int64_t{1} << 40;
  const Guarded one = list(Int64, {1});
  const Guarded vast = list(Int64, {Real(kVast)});
  const Guarded large = list(Int64, {Real(kLarge)});
  // This also loads the kernels, since a compiler needs more room.
  const auto bins = [&] { return bincount(one, 0, {}, stream).count(); };
  EXPECT_EQ(bins(), 2);
  {
    const MemoryCap cap(64 << 20);
    EXPECT_ERROR(ShapeError, "rank 65", one.expand(Shape(65, 1)));
    EXPECT_ERROR(ShapeError, "rank 65", one.expand(Shape(64, 1)).unsqueeze(0));
    EXPECT_ERROR(ShapeError, "overflows 64 bits", one.expand({kLarge, kLarge}));
    EXPECT_ERROR(ShapeError, "limit of 2^57", one.expand({kVast}).contiguous(stream));
    EXPECT_ERROR(MemoryError, "out of memory", one.expand({kLarge}).contiguous(stream));
    EXPECT_ERROR(ShapeError, "bincount: x holds", bincount(vast, 0, {}, stream));
    EXPECT_ERROR(ValueError, "bincount: minlength", bincount(one, kVast, {}, stream));
    EXPECT_ERROR(MemoryError, "out of memory", bincount(large, 0, {}, stream));
    EXPECT_ERROR(ValueError, "of groups", Grouping::of_index(one, kLarge, {}, stream));
    EXPECT_ERROR(ValueError, "of entries", Grouping::of_index(one.expand({kVast}), 2, {}, stream));
    EXPECT_ERROR(ValueError, "of entries", Grouping::of_offsets(one, kVast, stream));
  }
  EXPECT_EQ(bins(), 2);
}

// lavapipe compiles the last kernels while the process ends, unless it finds them on disk.
TEST_P(Survival, AProcessMayEndWithWorkInFlight) {
  const Variable cold("MESA_SHADER_CACHE_DISABLE", "true");
  const auto work_and_exit = [&] {
    alarm(120);
    static const Tensor x = Tensor::allocate({1024, 1024}, Float32, GetParam());
    fill(x, 1, stream);
    stream.synchronize();
    softmax(x, x, 1, stream);
    fill(x.slice(1, 0, 3), 2, stream);
    std::exit(0);
  };
  EXPECT_EXIT(work_and_exit(), ExitedWithCode(0), "");
}

// Both run in a new process, whose heap has no room to spare and whose pool has no threads yet.
TEST(SurvivalOnTheCpu, MemoryMayRunOutAtAnyPoint) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto squeeze = [] {
    alarm(120);
    Random random;
    const Chain chain(random);
    Backwards threads(4);
    const Stream stream = Stream().with(threads);
    std::vector<std::vector<float>> results;
    results.reserve(100);
    int refusals = 0;
    for (rlim_t room = 64 << 10; room < 64 << 20; room += room / 4) {
      const MemoryCap cap(room);
      try {
        results.push_back(chain.run(stream));
      } catch (const MemoryError&) {
        ++refusals;
      }
    }
    const bool agree = std::ranges::count(results, chain.run(stream)) == std::ssize(results);
    std::exit(agree && refusals > 0 && !results.empty() ? 0 : 1);
  };
  EXPECT_EXIT(squeeze(), ExitedWithCode(0), "");
}

TEST(SurvivalOnTheCpu, AJobIsDoneThoughNoThreadHasRoomForItsStack) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto fill_alone = [] {
    alarm(120);
    std::vector<int32_t> values(1 << 20);
    {
      const MemoryCap cap(3 << 20);
      fill(View(values.data(), Int32, Layout({std::ssize(values)})), 7);
    }
    std::exit(std::ranges::count(values, 7) == std::ssize(values) ? 0 : 1);
  };
  EXPECT_EXIT(fill_alone(), ExitedWithCode(0), "");
}

}  // namespace
}  // namespace strew::test
