// Which thread a GPU tells of a bad index.
#include <future>
#include <semaphore>
#include <thread>

#include "support/backend.h"

namespace strew::test {
namespace {

using enum DType;
using testing::ElementsAre;
using testing::IsEmpty;

// A thread that lives on between the jobs that it is given, as a pool's does.
class Worker {
 public:
  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    hand_over({});
    thread_.join();
  }

  template <typename Job>
  auto run(const Job& job) {
    std::packaged_task<decltype(job())()> task(job);
    auto result = task.get_future();
    hand_over(std::ref(task));
    done_.acquire();
    return result.get();
  }

 private:
  void hand_over(std::function<void()> job) {
    job_ = std::move(job);
    given_.release();
  }
  void work() {
    for (given_.acquire(); job_; given_.acquire()) {
      job_();
      done_.release();
    }
  }

  std::function<void()> job_;
  std::binary_semaphore given_{0};
  std::binary_semaphore done_{0};
  std::thread thread_{&Worker::work, this};
};

class BadIndices : public OnEachBackend {
 protected:
  void SetUp() override {
    OnEachBackend::SetUp();
    if (IsSkipped()) return;
    indices_.emplace(list(Int64, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}));
    table_.emplace(list(Float32, {1, 2}));
    out_.emplace(poisoned(Float32, {1}));
  }

  // Any index from 2 up is bad.
  void follow(int64_t index, detail::Caller caller = {}) const {
    gather(*out_, *table_, 0, indices_->slice(0, index, index + 1), {}, stream.with(caller));
  }
  // The bad indices that the calling thread is told of, until there are no more.
  Shape errors() const {
    Shape told;
    while (const auto error = bad_index_of([] {})) told.push_back(error->index());
    return told;
  }

 private:
  std::optional<Tensor> indices_;
  std::optional<Tensor> table_;
  std::optional<Tensor> out_;
};
STREW_INSTANTIATE_ON(BadIndices, Device::cuda(), Device::vulkan());

TEST_P(BadIndices, AnotherThreadIsToldOnceAndDoesNotUseItUp) {
  Worker other;
  follow(7);
  EXPECT_THAT(other.run([&] { return errors(); }), ElementsAre(7));
  EXPECT_THAT(errors(), ElementsAre(7));
  EXPECT_THAT(other.run([&] { return errors(); }), IsEmpty());
}

TEST_P(BadIndices, NobodyElseIsToldOnceItsThreadHasBeen) {
  follow(7);
  EXPECT_THAT(errors(), ElementsAre(7));
  EXPECT_THAT(Worker().run([&] { return errors(); }), IsEmpty());
}

TEST_P(BadIndices, AnotherThreadsCallsGoOnUntilItWantsAValue) {
  Worker other;
  follow(7);
  other.run([&] { return errors(); });
  EXPECT_NO_THROW(Worker().run([&] { follow(1, {.waits = true}); }));
  EXPECT_ERROR(IndexError, "index 7", follow(1));
}

TEST_P(BadIndices, EachThreadGetsItsOwnFirst) {
  Worker other;
  other.run([&] { follow(8); });
  follow(7);
  EXPECT_THAT(errors(), ElementsAre(7, 8));
  EXPECT_THAT(other.run([&] { return errors(); }), ElementsAre(8));
}

TEST_P(BadIndices, ACallOnItsThreadsBehalfUsesItUp) {
  Worker idle;
  const uint64_t thread = idle.run(detail::this_thread);
  follow(7, {thread});
  EXPECT_THAT(errors(), ElementsAre(7));
  EXPECT_ERROR(IndexError, "index 7", follow(8, {thread}));
  follow(8, {thread});
  EXPECT_THAT(errors(), ElementsAre(8));
  EXPECT_THAT(idle.run([&] { return errors(); }), ElementsAre(8));
}

TEST_P(BadIndices, ThatOfAThreadWhichHasEndedIsToldToEachThatLives) {
  Worker other;
  other.run([&] { follow(1); });
  Worker().run([&] { follow(7); });
  EXPECT_THAT(other.run([&] { return errors(); }), ElementsAre(7));
  EXPECT_THAT(errors(), ElementsAre(7));
}

// More than take turns at the slots, so that one of them gets the ended thread's.
TEST_P(BadIndices, LaterThreadsNeitherInheritItNorUseItUp) {
  Worker().run([&] { follow(7); });
  for (int later = 0; later < 100; ++later) {
    ASSERT_NO_THROW(Worker().run([&] { follow(1, {.waits = true}); })) << later;
  }
  EXPECT_THAT(errors(), ElementsAre(7));
}

TEST_P(BadIndices, AThreadThatStartsAfterOneHasBeenToldIsSpared) {
  Worker idle;
  idle.run([&] { follow(7); });
  EXPECT_THAT(Worker().run([&] { return errors(); }), ElementsAre(7));
  EXPECT_THAT(Worker().run([&] { return errors(); }), IsEmpty());
  EXPECT_THAT(idle.run([&] { return errors(); }), ElementsAre(7));
}

TEST_P(BadIndices, ACallOnAnotherThreadsBehalfIsThatThreads) {
  Worker helper;
  helper.run([&, thread = detail::this_thread()] { follow(7, {thread}); });
  EXPECT_THAT(errors(), ElementsAre(7));
  EXPECT_THAT(helper.run([&] { return errors(); }), IsEmpty());
}

TEST_P(BadIndices, ACallerMayWaitForItAndNameTheOperator) {
  EXPECT_ERROR(IndexError, "lookup: index 7", follow(7, {.waits = true, .op = "lookup"}));
  EXPECT_THAT(errors(), IsEmpty());
}

TEST_P(BadIndices, ThreadsThatRaceEachGetEveryOneOfTheirOwn) {
  std::vector<std::jthread> threads;
  for (int64_t own = 2; own < 6; ++own) {
    threads.emplace_back([this, own] {
      for (int round = 0; round < 100; ++round) {
        const auto error = bad_index_of([&] { follow(own); });
        ASSERT_TRUE(error && error->index() == own);
      }
    });
  }
}

}  // namespace
}  // namespace strew::test
