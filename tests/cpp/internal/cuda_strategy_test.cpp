#include <gmock/gmock.h>

#include "internal/recorder.h"
#include "support/random.h"

namespace strew::test {
namespace {

using enum DType;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string transpose(DType dtype, int64_t rows, int64_t columns) {
  return Recorder().copy(imagined(dtype, {rows, columns}),
                         imagined(dtype, {rows, columns}, {1, rows}));
}

TEST(CudaStrategy, CopiesMoveTheWidestWords) {
  Recorder gpu;
  const View dense = imagined(Float16, {100, 64});
  EXPECT_EQ(gpu.copy(dense, imagined(Float16, {100, 64}, 1)), "memcpy");
  EXPECT_EQ(gpu.copy(dense, imagined(Float16, {100, 64}, {128, 1})),
            "copy_rows<Word128, Word128, 1, MatrixWalk>");
  EXPECT_EQ(gpu.copy(dense, imagined(Float16, {100, 64}, {65, 1})),
            "copy_rows<u16, u16, 8, MatrixWalk>");
  EXPECT_EQ(gpu.copy(dense, imagined(Float32, {100, 64})), "copy_rows<Half, float, 4, MatrixWalk>");
  EXPECT_THAT(gpu.copy(dense, imagined(Float16, {100, 64}, {1 << 30, 1})), HasSubstr("AnyWalk"));
}

TEST(CudaStrategy, TilesFollowTheShorterSide) {
  EXPECT_THAT(transpose(Float32, 1000, 7), StartsWith("copy_rows"));
  EXPECT_THAT(transpose(Float32, 3, 1000), StartsWith("copy_rows"));
  EXPECT_THAT(transpose(Float32, 63, 8), StartsWith("copy_rows"));
  EXPECT_THAT(transpose(Float32, 64, 8), StartsWith("copy_transpose<u32, u32, 1, 256, 8,"));
  EXPECT_THAT(transpose(Float32, 4, 1000), StartsWith("copy_transpose<u32, u32, 1, 8, 256,"));
  EXPECT_THAT(transpose(Float32, 16, 1000), StartsWith("copy_transpose<u32, u32, 1, 16, 128,"));
  EXPECT_THAT(transpose(Float32, 17, 1000), StartsWith("copy_transpose<u32, u32, 1, 32, 32,"));
  EXPECT_THAT(transpose(Float32, 1000, 33), StartsWith("copy_transpose<u32, u32, 1, 64, 64,"));
}

TEST(CudaStrategy, NarrowElementsAreTurnedInWords) {
  EXPECT_THAT(transpose(UInt8, 1000, 64), StartsWith("copy_transpose<u8, u8, 4, 32, 32,"));
  EXPECT_THAT(transpose(UInt8, 1002, 64), StartsWith("copy_transpose<u8, u8, 2, 32, 32,"));
  EXPECT_THAT(transpose(UInt8, 1001, 64), StartsWith("copy_transpose<u8, u8, 1, 64, 64,"));
}

TEST(CudaStrategy, ShortRowsOfNarrowElementsAreWoven) {
  EXPECT_EQ(transpose(Float16, 1000, 3), "copy_weave<u16, u16, 8, MatrixWalk>");
  EXPECT_THAT(transpose(Float16, 11, 3), StartsWith("copy_weave"));
  EXPECT_THAT(transpose(Float16, 10, 3), StartsWith("copy_rows"));
  EXPECT_THAT(transpose(Float32, 1000, 3), StartsWith("copy_rows"));
}

TEST(CudaStrategy, OnlyEqualBytesGoToMemset) {
  Recorder gpu;
  EXPECT_EQ(gpu.fill(imagined(Float32, {1000}), Value::of(0.0F)), "memset");
  EXPECT_EQ(gpu.fill(imagined(Int32, {1000}), Value::of(-1)), "memset");
  EXPECT_EQ(gpu.fill(imagined(Float32, {1000}), Value::of(-0.0F)),
            "fill_rows<Word128, 1, MatrixWalk>");
  EXPECT_EQ(gpu.fill(imagined(UInt8, {10, 99}, {128, 1}), Value{}),
            "fill_rows<u8, 16, MatrixWalk>");
}

TEST(CudaStrategy, RowsAreGatheredInWords) {
  const auto rows = [](int64_t width) {
    return Recorder().gather(imagined(BFloat16, {50, width}), imagined(BFloat16, {9, width}), 0,
                             imagined(Int64, {50}));
  };
  EXPECT_THAT(rows(128), StartsWith("gather_words<Word128,"));
  EXPECT_THAT(rows(100), StartsWith("gather_words<u64,"));
  EXPECT_THAT(rows(99), StartsWith("gather_words<u16,"));
}

TEST(CudaStrategy, BinsStayInSharedMemoryWhileTheyFit) {
  for (const cuda::Limits* limits : {&kHopper, &kTuring}) {
    Recorder gpu(*limits);
    const View x = imagined(Int32, {1 << 24});
    EXPECT_THAT(gpu.count(limits->shared_bytes / 4, x), StartsWith("bincount_shared"));
    EXPECT_THAT(gpu.count(limits->shared_bytes / 4 + 1, x), StartsWith("scatter_atomic"));
    EXPECT_THAT(gpu.count(1000, imagined(Int32, {999})), StartsWith("scatter_atomic"));
  }
}

TEST(CudaStrategy, NoBlockCountsPast32Bits) {
  Recorder gpu;
  gpu.count(256, imagined(UInt8, {int64_t{1} << 42}));
  EXPECT_GT(gpu.last_grid.blocks, 1 << 10);
}

TEST(CudaStrategy, FourFloatsShareAnAtomicFromHopperOn) {
  const auto add = [](const cuda::Limits& limits, int64_t width) {
    return Recorder(limits).scatter(imagined(Float32, {9, width}), imagined(Int64, {50}),
                                    imagined(Float32, {50, width}), {Reduce::Sum});
  };
  EXPECT_THAT(add(kHopper, 64), HasSubstr("i64, 4,"));
  EXPECT_THAT(add(kHopper, 66), HasSubstr("i64, 1,"));
  EXPECT_THAT(add(kTuring, 64), HasSubstr("i64, 1,"));
}

TEST(CudaStrategy, StagingCostsTheLesserOfEntriesAndTable) {
  Recorder gpu;
  const auto add = [&](int64_t rows, int64_t entries) {
    return gpu.scatter(imagined(Float16, {rows, 64}), imagined(Int64, {entries}),
                       imagined(Float16, {entries, 64}), {Reduce::Sum});
  };
  EXPECT_THAT(add(800, 100),
              testing::AllOf(Not(HasSubstr("scatter_hash")), HasSubstr("scatter_settle")));
  EXPECT_THAT(add(808, 100), HasSubstr("scatter_hash"));
  add(int64_t{1} << 33, 100);
  EXPECT_LT(gpu.most_scratch, 1 << 20);
  add(1 << 28, 1 << 28);
  EXPECT_LE(gpu.most_scratch, kScratchLimit);
}

TEST(CudaStrategy, StagingFillsItsScratchButNeverExceedsIt) {
  Random random;
  for (int trial = 0; trial < 100; ++trial) {
    const int64_t rows = random.between(1 << 22, 1 << 26);
    const int64_t entries = random.between(rows / 16, rows);
    const View src = imagined(BFloat16, {entries, 128});
    const View index = imagined(Int64, random.coin() ? Shape{entries} : Shape{entries, 128});
    Recorder gpu;
    gpu.scatter(imagined(BFloat16, {rows, 128}), index, src, {Reduce::Mean});
    EXPECT_THAT(gpu.most_scratch,
                testing::AllOf(testing::Gt(kScratchLimit / 2), testing::Le(kScratchLimit)));
  }
}

TEST(CudaStrategy, OnlyFewLongLinesAreCutIntoParts) {
  Recorder gpu;
  const auto parts = [&](int64_t lines, int64_t length) {
    gpu.softmax(imagined(Float32, {lines, length}), imagined(Float32, {lines, length}), 1);
    return gpu.last_grid.parts;
  };
  EXPECT_EQ(parts(1, 16'384), 1);
  EXPECT_GT(parts(1, 16'388), 1);
  EXPECT_GT(parts(127, 100'000), 1);
  EXPECT_EQ(parts(128, 100'000), 1);
}

TEST(CudaStrategy, AThousandShapesNeedFewKernels) {
  Random random;
  std::array<Recorder, 6> gpus;
  for (int trial = 0; trial < 1000; ++trial) {
    Shape shape(random.between(1, 4));
    for (int64_t& extent : shape)
      extent = random.between(1, 2 << random.between(0, 28 / std::ssize(shape)));
    const auto dim = static_cast<int>(random.between(0, std::ssize(shape) - 1));
    const View x = imagined(BFloat16, shape);
    const View index = imagined(Int64, {shape[0]});
    Shape order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    random.shuffle(order);
    Shape turned;
    Shape strides;
    for (const int64_t d : order) {
      turned.push_back(shape[d]);
      strides.push_back(x.strides()[d]);
    }

    gpus[0].copy(imagined(BFloat16, turned), imagined(BFloat16, turned, strides));
    turned[dim] = random.between(1, turned[dim]);
    gpus[1].fill(imagined(BFloat16, turned, strides), Value::of(3));
    gpus[2].gather(x, x, dim,
                   random.coin() ? imagined(Int64, shape) : imagined(Int64, {shape[dim]}));
    gpus[3].scatter(x, index, x, {Reduce::Sum});
    gpus[4].softmax(x, x, dim);
    gpus[5].count(shape[0], imagined(Int64, {x.count()}));
  }
  for (const Recorder& gpu : gpus) EXPECT_LE(gpu.kernels.size(), 36) << gpu.kernels[0].name;
}

}  // namespace
}  // namespace strew::test
