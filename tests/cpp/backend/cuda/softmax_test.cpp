#include <gmock/gmock.h>

#include "backend/cuda/recorder.h"
#include "support/reference.h"

namespace strew::test {
namespace {

using enum DType;
using testing::ContainsRegex;
using testing::Not;
using testing::StartsWith;

std::string softmax_rows(Recorder& gpu, int64_t lines, int64_t length, DType dtype = Float32,
                         SoftmaxForm form = {}) {
  return gpu.softmax(imagined(dtype, {lines, length}), imagined(dtype, {lines, length}), 1, form);
}

TEST(CudaStrategy, ShortDenseLinesAreStaged) {
  Recorder gpu;
  const auto staged = StartsWith("softmax_short");
  EXPECT_THAT(softmax_rows(gpu, 999, 2), staged);
  EXPECT_THAT(softmax_rows(gpu, 999, 79), staged);
  EXPECT_THAT(softmax_rows(gpu, 999, 81), Not(staged));
  EXPECT_THAT(softmax_rows(gpu, 999, 32), Not(staged));
  EXPECT_THAT(gpu.softmax(imagined(Float32, {99, 7, 49}), imagined(Float32, {99, 7, 49}), 1),
              staged);
  EXPECT_THAT(gpu.softmax(imagined(Float32, {99, 7}), imagined(Float32, {99, 7}, {8, 1}), 1),
              Not(staged));
}

TEST(CudaStrategy, ARowIsReadOnceWhileItFitsInACluster) {
  const auto once = ContainsRegex("[0-9], false, [A-Za-z]+Walk>");  // Not kChunked.
  for (const DType dtype : {BFloat16, Float32}) {
    for (const bool backward : {false, true}) {
      Recorder gpu;
      for (const int64_t length : {262'143, 262'144, 262'145}) {
        EXPECT_THAT(softmax_rows(gpu, 999, length, dtype, {false, backward}), once);
      }
    }
  }
  for (const auto& [limits, most] :
       {std::pair{&kHopper, 589'824}, {&kBlackwell, 294'912}, {&kAmpere, 36'864}}) {
    Recorder gpu(*limits);
    EXPECT_THAT(softmax_rows(gpu, 999, most), once);
    EXPECT_THAT(softmax_rows(gpu, 999, most + 4), ContainsRegex("[0-9], true, [A-Za-z]+Walk>"));
  }
}

TEST(CudaStrategy, OneMoreSlotSavesAClusterOrALargerBlock) {
  const auto shape = [](int64_t length) {
    Recorder gpu;
    softmax_rows(gpu, 999, length);
    return std::pair(gpu.last_grid.parts, gpu.last_grid.threads);
  };
  EXPECT_EQ(shape(9216), std::pair(1, 256));
  EXPECT_EQ(shape(9220), std::pair(2, 256));
  EXPECT_EQ(shape(147'456), std::pair(16, 256));
  EXPECT_EQ(shape(147'460), std::pair(10, 512));
}

TEST(CudaStrategy, AClusterThatHasNoRoomTakesTwoLaunchesOfTheSameShape) {
  Recorder gpu;
  gpu.room_together = 16;
  EXPECT_EQ(softmax_rows(gpu, 999, 131'072),
            "softmax_lines<false, false, float, float, 4, 1, 8, false, MatrixWalk>");
  gpu.room_together = 15;
  const std::string launch = "softmax_lines<false, false, float, float, 4, 1, 8, true, MatrixWalk>";
  EXPECT_EQ(softmax_rows(gpu, 999, 131'072), launch + "\n" + launch);
  EXPECT_EQ(std::tuple(gpu.last_grid.parts, gpu.last_grid.threads), std::tuple(16, 256));
}

// The recorder holds each launch to the device's limits.
TEST(CudaStrategy, ASoftmaxFitsEveryDeviceAndKeepsItsLimitOnScratch) {
  Random random;
  for (int trial = 0; trial < 20'000; ++trial) {
    const Shape shape{random.size(16), 1 + random.size(22), random.coin() ? 1 : random.size(10)};
    const SoftmaxForm form{false, random.coin()};
    DType from = random.pick(std::array{Float16, Float32, Float64});
    DType to = from;
    if (from == Float16 && random.coin()) (form.backward ? from : to) = Float32;
    const View x = imagined(from, shape, random.coin() ? 1 : 0);
    Recorder gpu(*random.pick(std::array{&kTuring, &kAmpere, &kHopper, &kBlackwell}));
    const bool cramped = random.coin();
    if (cramped) gpu.room_together = 1;
    gpu.softmax(imagined(to, shape), x, 1, form);
    ASSERT_LE(gpu.most_scratch, std::max(1L << 20, cramped ? x.count() * size_of(from) / 16 : 0))
        << testing::PrintToString(shape);
  }
}

TEST(CudaStrategy, ASlabOfShortColumnsIsStagedIfATileHoldsIt) {
  const auto columns = [](int64_t width) {
    return Recorder().softmax(imagined(Float32, {9, 7, width}), imagined(Float32, {9, 7, width}),
                              1);
  };
  EXPECT_THAT(columns(256), StartsWith("softmax_short"));
  EXPECT_THAT(columns(257), StartsWith("softmax_lines"));
}

TEST(CudaStrategy, FewLongLinesAreSpreadOverTheDevice) {
  const auto parts = [](const gpu::Limits& limits, int64_t lines) {
    Recorder gpu(limits);
    softmax_rows(gpu, lines, 65'536);
    return gpu.last_grid.parts;
  };
  EXPECT_EQ(parts(kHopper, 8), 16);
  EXPECT_EQ(parts(kHopper, 16), 8);
  EXPECT_GT(parts(kAmpere, 127), 1);
  EXPECT_EQ(parts(kAmpere, 128), 1);
}

}  // namespace
}  // namespace strew::test
