#include <gmock/gmock.h>

#include "internal/recorder.h"

namespace strew::test {
namespace {

using enum DType;
using testing::StartsWith;

TEST(CudaStrategy, RowsAreGatheredInWords) {
  const auto rows = [](int64_t width) {
    return Recorder().gather(imagined(BFloat16, {50, width}), imagined(BFloat16, {9, width}), 0,
                             imagined(Int64, {50}));
  };
  EXPECT_THAT(rows(128), StartsWith("gather_words<Word128,"));
  EXPECT_THAT(rows(100), StartsWith("gather_words<u64,"));
  EXPECT_THAT(rows(98), StartsWith("gather_words<u32,"));
  EXPECT_THAT(rows(9), StartsWith("gather_rows"));
  EXPECT_THAT(rows(7), StartsWith("gather_words<u16,"));
}

TEST(CudaStrategy, RepeatedRowsOfALargeTableAreGatheredInSlabs) {
  // The last, narrower slab has a launch of its own.
  const auto has_slabs = [](int64_t entries, int64_t rows, int64_t width) {
    const std::string log =
        Recorder().gather(imagined(Float32, {entries, width}), imagined(Float32, {rows, width}), 0,
                          imagined(Int64, {entries}));
    return std::ranges::count(log, '\n') == 1;
  };
  EXPECT_TRUE(has_slabs(76'800, 51'200, 129));
  EXPECT_FALSE(has_slabs(76'799, 51'200, 129));
  EXPECT_FALSE(has_slabs(99'999, 51'201, 129));
  EXPECT_FALSE(has_slabs(76'800, 51'200, 127));
}

TEST(CudaStrategy, ALineIsStagedForAGatherIfItFitsAndIsReadEnough) {
  const auto stages = [](int64_t lanes, int64_t bound, int64_t entries,
                         const cuda::Limits& limits = kHopper) {
    const Shape shape{lanes, entries};
    return Recorder(limits)
        .gather(imagined(Float32, shape), imagined(Float32, {lanes, bound}), 1,
                imagined(Int64, shape))
        .starts_with("gather_lines");
  };
  EXPECT_TRUE(stages(66, 512, 128));
  EXPECT_FALSE(stages(65, 512, 128));
  EXPECT_FALSE(stages(66, 511, 128));
  EXPECT_FALSE(stages(66, 512, 127));
  EXPECT_TRUE(stages(1, 512, 1 << 20));
  EXPECT_TRUE(stages(99, 16'380, 9999, kTuring));
  EXPECT_FALSE(stages(99, 16'381, 9999, kTuring));
}

}  // namespace
}  // namespace strew::test
