#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "support/backend.h"
#include "support/environment.h"
#include "support/flags.h"

namespace strew::test {
namespace {

using enum DType;
using testing::ExitedWithCode;
using vulkan::Event;
using Clock = std::chrono::steady_clock;

class VulkanWork : public OnEachBackend {
 protected:
  // A forked child cannot use its parent's device, so a death test starts a new process.
  VulkanWork() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  void gather_out_of_bounds() {
    gather(poisoned(Float32, {1}), list(Float32, {1, 2}), 0, list(Int64, {7}), {}, stream);
  }
};
STREW_INSTANTIATE_ON(VulkanWork, Device::vulkan());

TEST_P(VulkanWork, AskingAboutAnEventIsEnoughToReachIt) {
  const Guarded x = poisoned(Float32, {3});
  fill(x, 1, stream);
  const Event event(stream);
  const auto deadline = Clock::now() + std::chrono::seconds(60);
  while (!event.is_done() && Clock::now() < deadline) std::this_thread::yield();
  EXPECT_TRUE(event.is_done());
}

TEST_P(VulkanWork, AskingIsEnoughToMakeItIdleAndItStaysSo) {
  const Guarded x = poisoned(Float32, {3});
  fill(x, 1, stream);
  const Event filled(stream);
  const auto deadline = Clock::now() + std::chrono::seconds(60);
  while (!vulkan::is_idle(GetParam()) && Clock::now() < deadline) std::this_thread::yield();
  EXPECT_TRUE(filled.is_done());
  EXPECT_TRUE(vulkan::is_idle(GetParam()));
}

TEST_P(VulkanWork, EventsTimeTheWorkBetweenThem) {
  const Tensor x = Tensor::allocate({1 << 24}, Float32, GetParam());
  const auto began = Clock::now();
  const Event start(stream);
  for (int i = 0; i < 4; ++i) fill(x, i, stream);
  const Event end(stream);
  end.synchronize();
  const double on_the_host = std::chrono::duration<double>(Clock::now() - began).count();
  EXPECT_TRUE(start.is_done());

  const double seconds = end.seconds_since(start);
  EXPECT_GT(seconds, 4.0 * 4 * x.count() / 50e12);  // No memory is that fast.
  EXPECT_LT(seconds, on_the_host);
  EXPECT_EQ(start.seconds_since(end), -seconds);
}

TEST_P(VulkanWork, AnEventKeepsItsTimeWhileThousandsFollow) {
  const std::vector<Event> events = [&] {
    std::vector<Event> made;
    while (made.size() < 2000) made.emplace_back(stream);
    return made;
  }();
  for (size_t i = 1; i < events.size(); ++i) ASSERT_GE(events[i].seconds_since(events[i - 1]), 0);
  EXPECT_GT(events.back().seconds_since(events.front()), 0);
}

TEST_P(VulkanWork, WaitingForAnEventRaisesABadIndexOnce) {
  EXPECT_ERROR(IndexError, "index 7", gather_out_of_bounds(); Event(stream).synchronize());
  EXPECT_NO_THROW(stream.synchronize());
}

TEST_P(VulkanWork, BincountChoosesADTypeThatTheDeviceCanSum) {
  const bool narrow = detail::describe(GetParam()).find("no float64") != std::string::npos;
  const Guarded x = list(Int64, {1, 1});
  for (const auto& [weights, sums] : {std::pair{Float16, Float32}, {Int32, Int64}}) {
    const Tensor out = bincount(x, 0, {list(weights, {2, 3})}, stream);
    EXPECT_EQ(out.dtype(), narrow ? sums : Float64);
    EXPECT_EQ(out.count(), 2);
  }
}

TEST_P(VulkanWork, WithoutFloat64ItCanBeMovedButNotComputed) {
  if (detail::describe(GetParam()).find("no float64") == std::string::npos) {
    GTEST_SKIP() << "the device has float64";
  }
  const Array values = random.values(Complex128, {300, 300});
  const Guarded moved = poisoned(Complex128, values.shape);
  copy(moved, place(values, Style::Transposed).conj(), stream);
  EXPECT_TRUE(identical(moved.read(), values.conj()));

  const Guarded x = list(Float64, {1, 2});
  const Guarded index = list(Int64, {1, 0});
  const Guarded out = poisoned(Float64, {2});
  const Guarded single = poisoned(Float32, {2});
  const std::string cause = "no float64 arithmetic";
  EXPECT_ERROR(UnsupportedError, cause, copy(single, x, stream));
  EXPECT_ERROR(UnsupportedError, cause, softmax(out, x, 0, stream));
  EXPECT_ERROR(UnsupportedError, cause, index_add(out, 0, index, x, {}, stream));
  EXPECT_ERROR(UnsupportedError, cause, bincount(single, index, {x}, stream));
  EXPECT_ERROR(UnsupportedError, cause,
               reduce_groups(out, 0, Grouping::of_index(index, 2, {}, stream), x, {}, stream));
  EXPECT_TRUE(out.is_untouched() && single.is_untouched());

  fill(out, 0.1, stream);
  scatter(out, 0, index.slice(0, 0, 1), x, {.deterministic = true}, stream);
  gather(x, out, 0, index, {}, stream);
  EXPECT_TRUE(identical(x.read(), Array::list(Float64, {1, 0.1})));
}

TEST_P(VulkanWork, ABadIndexThatWasNeverRaisedIsPrintedAtExit) {
  EXPECT_EXIT((gather_out_of_bounds(), std::exit(0)), ExitedWithCode(0),
              "never raised: gather: index 7");
}

TEST_P(VulkanWork, StrewSyncRaisesInTheCall) {
  const Variable sync("STREW_SYNC", "1");
  const auto exit_if_raised = [&] {
    try {
      gather_out_of_bounds();
    } catch (const IndexError&) {
      std::exit(0);
    }
  };
  EXPECT_EXIT(exit_if_raised(), ExitedWithCode(0), "");
}

TEST_P(VulkanWork, AForkedChildMayFreeTensorsAndEnd) {
  GTEST_FLAG_SET(death_test_style, "fast");
  std::optional<Tensor> x = Tensor::allocate({1 << 20}, Float32, GetParam());
  fill(*x, 1, stream);
  const Event event(stream);
  const auto in_the_child = [&] {
    alarm(60);
    x.reset();
    strew::synchronize();
    EXPECT_ERROR(DeviceError, "spawn", event.synchronize());
    std::exit(HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(in_the_child(), ExitedWithCode(0), "");
  event.synchronize();
}

// A child that sets it ends with that status, by a handler that is older than any listing.
int child_status = 0;

[[gnu::constructor]] void register_exit_handler() {
  std::atexit([] {
    if (child_status != 0) std::_Exit(child_status);
  });
}

TEST(VulkanCalls, ListingTheDevicesLeavesAChildItsExitHandlers_vulkan) {
  const detail::BackendStatus vulkan = detail::status_of(DeviceKind::Vulkan);
  if (!vulkan.available) GTEST_SKIP() << vulkan.detail;
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto list_and_fork = [] {
    alarm(60);
    devices();
    if (fork() == 0) {
      child_status = 7;
      std::exit(0);
    }
    int status = 0;
    wait(&status);
    zero(Tensor::allocate({9}, Float32, Device::vulkan()), Stream(Device::vulkan()));
    std::exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
  };
  EXPECT_EXIT(list_and_fork(), ExitedWithCode(7), "");
}

TEST(WithoutAVulkanDriver, ThereIsJustNoDevice) {
  if (validates) GTEST_SKIP() << "--validate needs a driver";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const Variable drivers("VK_DRIVER_FILES", "absent.json");
  const Variable drivers_for_old_loaders("VK_ICD_FILENAMES", "absent.json");
  const auto look = [] {
    EXPECT_THAT(devices(), testing::Not(testing::Contains(Device::vulkan())));
    EXPECT_THROW(Stream::create(Device::vulkan()), DeviceError);
    strew::synchronize();
    std::cerr << detail::status_of(DeviceKind::Vulkan).detail;
    std::exit(HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(look(), ExitedWithCode(0), "no driver|no loader|built without Vulkan");
}

}  // namespace
}  // namespace strew::test
