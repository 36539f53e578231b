#include <gmock/gmock.h>

#include "backend/cuda/recorder.h"
#include "support/reference.h"

namespace strew::test {
namespace {

using enum DType;
using testing::HasSubstr;
using testing::StartsWith;

std::string transpose(DType dtype, int64_t rows, int64_t columns,
                      const gpu::Limits& limits = kHopper) {
  return Recorder(limits).copy(imagined(dtype, {rows, columns}),
                               imagined(dtype, {rows, columns}, {1, rows}));
}

TEST(CudaStrategy, CopiesMoveTheWidestWords) {
  Recorder gpu;
  const View dense = imagined(Float16, {100, 64});
  EXPECT_EQ(gpu.copy(dense, imagined(Float16, {100, 64}, 1)), "memcpy");
  EXPECT_EQ(gpu.copy(dense, imagined(Float16, {100, 64}, {128, 1})),
            "copy_rows<Word128, Word128, 1, 4, MatrixWalk>");
  EXPECT_EQ(gpu.copy(dense, imagined(Float16, {100, 64}, {65, 1})),
            "copy_rows<u16, u16, 8, 4, MatrixWalk>");
  EXPECT_EQ(gpu.copy(dense, imagined(Float32, {100, 64})),
            "copy_rows<Half, float, 4, 4, MatrixWalk>");
  EXPECT_THAT(gpu.copy(dense, imagined(Float16, {100, 64}, {1 << 30, 1})), HasSubstr("AnyWalk"));
}

TEST(CudaStrategy, OnlyALargeCopyRepaysATile) {
  EXPECT_THAT(transpose(Float64, 512, 512), StartsWith("copy_tiles"));
  EXPECT_THAT(transpose(Float64, 1 << 17, 2), StartsWith("copy_tiles"));
  EXPECT_THAT(transpose(Float64, 512, 511), StartsWith("copy_transpose<u64, u64, 1,"));
  EXPECT_THAT(transpose(Float64, 16, 1000), StartsWith("copy_transpose<u64, u64, 1,"));
  EXPECT_THAT(transpose(Float64, 15, 1000), StartsWith("copy_rows"));
}

TEST(CudaStrategy, ShortRowsThatAreReadBackwardsNeedNoTile) {
  const auto copy = [](DType dtype, const Shape& strides) {
    return Recorder().copy(imagined(dtype, {1 << 18, 3}), imagined(dtype, {1 << 18, 3}, strides));
  };
  EXPECT_THAT(copy(Float16, {3, -1}), StartsWith("copy_rows"));
  EXPECT_THAT(copy(Float32, {-3, 1}), StartsWith("copy_rows"));
  EXPECT_THAT(copy(Float16, {-3, 1}), StartsWith("copy_tiles"));
  EXPECT_THAT(copy(Float32, {5, 1}), StartsWith("copy_tiles"));
}

TEST(CudaStrategy, AlignedNarrowElementsAreTurnedInWords) {
  EXPECT_THAT(transpose(UInt8, 10'000, 64), StartsWith("copy_transpose<u8, u8, 4,"));
  EXPECT_THAT(transpose(UInt8, 10'000, 68), StartsWith("copy_transpose<u8, u8, 4,"));
  EXPECT_THAT(transpose(UInt8, 10'000, 60), StartsWith("copy_tiles"));
  EXPECT_THAT(transpose(UInt8, 10'002, 64), StartsWith("copy_tiles"));
  EXPECT_THAT(transpose(Float16, 10'000, 64), StartsWith("copy_transpose<u16, u16, 4,"));
  EXPECT_THAT(transpose(Float16, 10'000, 64, kTuring), StartsWith("copy_tiles"));
  EXPECT_THAT(transpose(Float32, 10'000, 258), StartsWith("copy_transpose<u32, u32, 2,"));
  EXPECT_THAT(transpose(Float32, 10'000, 254), StartsWith("copy_tiles"));
  const auto converted = [](DType to, DType from) {
    return Recorder().copy(imagined(to, {512, 512}), imagined(from, {512, 512}, {1, 512}));
  };
  EXPECT_THAT(converted(Float16, Float32), StartsWith("copy_transpose<Half, float, 2,"));
  EXPECT_THAT(converted(Float32, Float16), StartsWith("copy_tiles"));
}

TEST(CudaStrategy, ShortRowsAreTiledIfTheDestinationJoinsThem) {
  const auto crop = [](int64_t width, int64_t dst_pitch) {
    return Recorder().copy(imagined(Float32, {99'999, width}, {dst_pitch, 1}),
                           imagined(Float32, {99'999, width}, {99, 1}));
  };
  EXPECT_THAT(crop(63, 63), StartsWith("copy_tiles"));
  EXPECT_THAT(crop(64, 64), StartsWith("copy_rows"));
  EXPECT_THAT(crop(63, 65), StartsWith("copy_rows"));
}

TEST(CudaStrategy, RowsAndSquaresGiveWayToTilesAlongManyWideAxes) {
  // The source is column-major, but for `row` elements along the last axis.
  const auto reversed = [](Shape shape, int64_t row) {
    Shape strides;
    for (int64_t span = row; const int64_t extent : shape)
      strides.push_back(std::exchange(span, span * extent));
    shape.push_back(row);
    strides.push_back(1);
    return Recorder().copy(imagined(Float32, shape), imagined(Float32, shape, strides));
  };
  EXPECT_THAT(reversed(Shape(11, 3), 64), StartsWith("copy_rows"));
  EXPECT_THAT(reversed(Shape(12, 3), 64), StartsWith("copy_tiles"));
  EXPECT_THAT(reversed({1 << 10, 1 << 10, 1 << 4}, 65), StartsWith("copy_rows"));
  EXPECT_THAT(reversed({1 << 10, 1 << 10, 1 << 5}, 65), StartsWith("copy_tiles"));
  EXPECT_THAT(reversed({1 << 10, 1 << 15}, 65), StartsWith("copy_rows"));
  Shape squares(12, 2);
  squares.front() = squares.back() = 64;
  EXPECT_THAT(reversed(squares, 1), StartsWith("copy_transpose"));
  squares.push_back(64);
  EXPECT_THAT(reversed(squares, 1), StartsWith("copy_tiles"));
}

TEST(CudaStrategy, LongRowsGiveWayOnlyToFullTiles) {
  const Shape far{int64_t{40} << 26, 1 << 26, 1 << 13, 1};
  const auto paste_bias = [&](int64_t width) {
    const Shape shape{8, 32, 2048, width};
    return Recorder().copy(imagined(Float32, shape, far), imagined(Float32, shape, {0, 0, 0, 1}));
  };
  EXPECT_THAT(paste_bias(2908), StartsWith("copy_tiles"));
  EXPECT_THAT(paste_bias(2904), StartsWith("copy_rows"));

  const auto read_in_steps = [](int64_t step) {
    Shape shape(13, 2);
    Shape strides;
    for (int d = 0; d < 12; ++d) strides.push_back(4096 << d);
    shape.back() = 256;
    strides.push_back(step);
    return Recorder().copy(imagined(Float32, shape), imagined(Float32, shape, strides));
  };
  EXPECT_THAT(read_in_steps(2), StartsWith("copy_tiles"));
  EXPECT_THAT(read_in_steps(15), StartsWith("copy_rows"));
  EXPECT_THAT(read_in_steps(-1), StartsWith("copy_rows"));
}

TEST(CudaStrategy, ATileWritesAtLeastASectorAtATime) {
  const auto paste = [](int64_t width) {
    return Recorder().copy(imagined(Float32, {99'999, width}, {99, 1}),
                           imagined(Float32, {99'999, width}, {1, 99'999}));
  };
  EXPECT_THAT(paste(8), StartsWith("copy_tiles"));
  EXPECT_THAT(paste(7), StartsWith("copy_rows"));
}

TEST(CudaStrategy, EveryLargePermutationHasATileOfSomeSizeOnEveryDevice) {
  Random random;
  for (int trial = 0; trial < 2000; ++trial) {
    Shape shape;
    for (int64_t count = 1, most = 2L << random.between(0, 9); count < 1 << 26;) {
      count *= shape.emplace_back(random.between(2, most));
    }
    const Shape order = random.permutation(shape.size());
    Shape strides(shape.size());
    for (int64_t span = 1; const int64_t d : order)
      strides[d] = std::exchange(span, span * shape[d]);
    const DType dtype = random.pick(kWidths);
    Recorder gpu(*random.pick(std::array{&kTuring, &kAmpere, &kHopper, &kBlackwell}));
    const std::string log = gpu.copy(imagined(dtype, shape), imagined(dtype, shape, strides));
    if (strides.back() == 1 ||
        (log.starts_with("copy_transpose") && log.find(", 1,") == std::string::npos))
      continue;
    ASSERT_THAT(log, StartsWith("copy_tiles")) << testing::PrintToString(std::tie(shape, strides));
    EXPECT_LE(3 * gpu.last_grid.shared_bytes, gpu.limits().shared_bytes);
  }
}

TEST(CudaStrategy, ShorterRowsGetNarrowerSlots) {
  const auto fill = [](int64_t width) {
    return Recorder().fill(imagined(UInt8, {10, width}, {101, 1}), Value{});
  };
  EXPECT_THAT(fill(64), StartsWith("fill_rows<u8, 16,"));
  EXPECT_THAT(fill(63), StartsWith("fill_rows<u8, 8,"));
  EXPECT_THAT(fill(33), StartsWith("fill_rows<u8, 8,"));
  EXPECT_THAT(fill(32), StartsWith("fill_rows<u8, 1,"));
}

TEST(CudaStrategy, OnlyEqualBytesGoToMemset) {
  Recorder gpu;
  EXPECT_EQ(gpu.fill(imagined(Float32, {1000}), Value::of(0.0F)), "memset");
  EXPECT_EQ(gpu.fill(imagined(Int32, {1000}), Value::of(-1)), "memset");
  EXPECT_EQ(gpu.fill(imagined(Float32, {1000}), Value::of(-0.0F)),
            "fill_rows<Word128, 1, 4, MatrixWalk>");
  EXPECT_EQ(gpu.fill(imagined(UInt8, {10, 99}, {128, 1}), Value{}),
            "fill_rows<u8, 16, 4, MatrixWalk>");
}

}  // namespace
}  // namespace strew::test
