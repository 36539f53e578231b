#include <latch>
#include <thread>

#include "support/backend.h"

namespace strew::test {
namespace {

using enum DType;
using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using Call = Profile::Call;

auto is_call(const std::string& op, const std::string& plan, int64_t bytes) {
  return AllOf(Field("op", &Call::op, op), Field("plan", &Call::plan, plan),
               Field("bytes", &Call::bytes, bytes));
}

class Profiles : public OnEachBackend {
 protected:
  Tensor zeros(DType dtype, const Shape& shape) {
    const Tensor tensor = Tensor::allocate(shape, dtype, GetParam());
    zero(tensor, stream);
    return tensor;
  }
};

STREW_INSTANTIATE(Profiles);

TEST_P(Profiles, GiveEachOperatorsPlanAndBytes) {
  const Tensor table = zeros(Float32, {10, 8});
  const Tensor turned = zeros(Float32, {8, 10});
  const Tensor rows = zeros(Float32, {6, 8});
  const Tensor index = zeros(Int64, {6});
  const Tensor dots = zeros(Float32, {6});
  constexpr int64_t kTable = 320;
  constexpr int64_t kRows = 192;
  constexpr int64_t kList = 48;

  const Profile profile;
  copy(turned, table.permute({1, 0}), stream);
  fill(table, 1, stream);
  index_select(rows, table, 0, index, {}, stream);
  index_add(table, 0, index, rows, {}, stream);
  softmax(table, table, 1, stream);
  softmax_backward(table, table, table, 0, stream);
  const Grouping grouping = Grouping::of_index(index, 10, {}, stream);
  reduce_groups(table, 0, grouping, rows, {}, stream);
  dot_groups(dots, grouping, table, rows, index, stream);
  softmax_groups(rows, 0, grouping, rows, SoftmaxKind::Plain, stream);
  bincount(index, 0, {}, stream);

  const std::vector<Call> calls = profile.calls();
  EXPECT_THAT(
      calls,
      ElementsAre(
          is_call("copy", "transpose 8x10 bits32", 2 * kTable),
          is_call("fill", "fill 20 bits128", kTable),
          is_call("index_select", "take 6 from 10, 8 lanes of float32", 2 * kRows + kList),
          is_call("index_add", "sum 6 into 10, 8 lanes of float32", 3 * kRows + kList),
          is_call("softmax", "10 rows of 8 float32", 2 * kTable),
          is_call("softmax_backward", "8 columns of 10 float32", 3 * kTable),
          is_call("Grouping", "sort 6 into 10 groups", kList + 72),
          is_call("reduce_groups", "sum 6 into 10, 8 lanes of float32", 3 * kRows + kList),
          is_call("dot_groups", "dot 6x1 rows of 8 float32", 2 * kRows + 2 * kList + 24),
          is_call("softmax_groups", "8 columns of 6 float32, in 10 groups", 2 * kRows + kList),
          is_call("bincount", "largest of 6 int64; count 6 into 1, int64; fill 1 bits64",
                  2 * kList + 24)));
  for (const Call& call : calls) {
    SCOPED_TRACE(call.op);
    EXPECT_EQ(call.device, GetParam());
    ASSERT_FALSE(call.kernels.empty());
    double total = 0;
    for (const Profile::Kernel& kernel : call.kernels) {
      EXPECT_THAT(kernel.name, testing::ContainsRegex("^[a-z_]+(<.*>)?$"));
      EXPECT_GE(kernel.start, call.start);
      EXPECT_GE(kernel.seconds.value_or(-1), 0);
      total += kernel.seconds.value_or(0);
    }
    EXPECT_EQ(call.device_seconds, total);
  }
}

TEST_P(Profiles, CountWhatCrossesTheBusOnce) {
  if (on_cpu()) GTEST_SKIP() << "the CPU has no bus";
  const Tensor x = zeros(Float32, {4, 8});
  const Tensor host = Tensor::allocate({8, 4}, Float64).permute({1, 0});
  const Profile profile;
  copy(host, x, stream);
  copy(x, host, stream);
  EXPECT_THAT(profile.calls(), ElementsAre(is_call("copy", "download 4x8 float32 to float64", 256),
                                           is_call("copy", "upload 4x8 float64 to float32", 256)));
}

TEST_P(Profiles, HoldWhatBeganAndEndedWithinThem) {
  const Tensor x = zeros(Float32, {64});
  Profile outer;
  fill(x, 1, stream);
  Profile inner;
  zero(x, stream);
  outer.stop();
  softmax(x, x, 0, stream);
  inner.stop();
  inner.stop();
  fill(x, 2, stream);
  EXPECT_THAT(outer.calls(), ElementsAre(Field(&Call::op, "fill"), Field(&Call::op, "zero")));
  EXPECT_THAT(inner.calls(), ElementsAre(Field(&Call::op, "zero"), Field(&Call::op, "softmax")));
}

TEST_P(Profiles, LeaveOutRefusedCallsButNotEmptyOrFailedOnes) {
  const Tensor x = zeros(Float32, {4});
  const Tensor out = zeros(Float32, {1});
  const Guarded index = list(Int64, {4});
  const Profile profile;
  EXPECT_THROW(softmax(x, x, 3, stream), Error);
  zero(x.slice(0, 0, 0), stream);
  EXPECT_TRUE(bad_index_of([&] {
    gather(out, x, 0, index, {}, stream);
    profile.calls();  // It leaves the error for whoever waits next.
  }));
  EXPECT_THAT(profile.calls(),
              ElementsAre(AllOf(is_call("zero", "", 0), Field(&Call::kernels, IsEmpty())),
                          Field(&Call::op, "gather")));
}

// Enough calls to go round a Vulkan device's batches.
TEST_P(Profiles, KeepManyKernelsInOrder) {
  constexpr int kCalls = 333;
  const Tensor x = zeros(Float32, {64});
  softmax(x, x, 0, stream);
  const Profile profile;
  for (int i = 0; i < kCalls; ++i) softmax(x, x, 0, stream);

  const std::vector<Call> calls = profile.calls();
  ASSERT_THAT(calls, SizeIs(kCalls));
  double last_start = 0;
  for (const Call& call : calls) {
    ASSERT_THAT(call.kernels, SizeIs(1));
    EXPECT_GE(call.kernels[0].start, std::exchange(last_start, call.kernels[0].start));
    EXPECT_EQ(call.cache_misses, 0);
  }
  EXPECT_THAT(profile.table(), AllOf(testing::ContainsRegex("\nsoftmax +[a-z:0]+ +333 +0.170 "),
                                     HasSubstr("1 rows of 64 float32  softmax_")));
}

TEST_P(Profiles, ComeAndGoWhileThreadsCompute) {
  constexpr int kThreads = 4;
  constexpr int kCalls = 50;
  const Tensor x = zeros(Float32, {kThreads, 64});
  stream.synchronize();
  const Profile whole;
  {
    std::latch alive(kThreads);
    std::vector<std::jthread> threads(kThreads);
    for (int t = 0; t < kThreads; ++t) {
      threads[t] = std::jthread([&alive, row = x.select(0, t)] {
        const Stream own = Stream::create(GetParam());
        for (int i = 0; i < kCalls; ++i) fill(row, i, own);
        own.synchronize();
        alive.arrive_and_wait();
      });
    }
    while (!alive.try_wait()) {
      Profile brief;
      std::this_thread::yield();
      brief.stop();
      for (const Call& call : brief.calls()) EXPECT_THAT(call.kernels, SizeIs(1));
    }
  }
  std::array<int, kThreads> counts{};
  for (const Call& call : whole.calls()) ++counts.at(call.thread);
  EXPECT_THAT(counts, testing::Each(kCalls));
}

}  // namespace
}  // namespace strew::test
