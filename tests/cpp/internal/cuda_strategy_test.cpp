#include <gmock/gmock.h>

#include "internal/recorder.h"
#include "support/random.h"

namespace strew::test {
namespace {

using enum DType;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string transpose(DType dtype, int64_t rows, int64_t columns,
                      const cuda::Limits& limits = kHopper) {
  return Recorder(limits).copy(imagined(dtype, {rows, columns}),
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

TEST(CudaStrategy, OnlyALargeCopyRepaysAPackedTile) {
  EXPECT_THAT(transpose(Float64, 512, 512), StartsWith("copy_packed"));
  EXPECT_THAT(transpose(Float64, 1 << 17, 2), StartsWith("copy_packed"));
  EXPECT_THAT(transpose(Float64, 512, 511), StartsWith("copy_transpose<u64, u64, 1,"));
  EXPECT_THAT(transpose(Float64, 16, 1000), StartsWith("copy_transpose<u64, u64, 1,"));
  EXPECT_THAT(transpose(Float64, 15, 1000), StartsWith("copy_rows"));
}

TEST(CudaStrategy, AlignedNarrowElementsAreTurnedInWords) {
  EXPECT_THAT(transpose(UInt8, 10'000, 64), StartsWith("copy_transpose<u8, u8, 4,"));
  EXPECT_THAT(transpose(UInt8, 10'000, 68), StartsWith("copy_transpose<u8, u8, 4,"));
  EXPECT_THAT(transpose(UInt8, 10'000, 60), StartsWith("copy_packed"));
  EXPECT_THAT(transpose(UInt8, 10'002, 64), StartsWith("copy_packed"));
  EXPECT_THAT(transpose(Float16, 10'000, 64), StartsWith("copy_transpose<u16, u16, 4,"));
  EXPECT_THAT(transpose(Float16, 10'000, 64, kTuring), StartsWith("copy_packed"));
  EXPECT_THAT(transpose(Float32, 10'000, 258), StartsWith("copy_transpose<u32, u32, 2,"));
  EXPECT_THAT(transpose(Float32, 10'000, 254), StartsWith("copy_packed"));
  const auto converted = [](DType to, DType from) {
    return Recorder().copy(imagined(to, {512, 512}), imagined(from, {512, 512}, {1, 512}));
  };
  EXPECT_THAT(converted(Float16, Float32), StartsWith("copy_transpose<Half, float, 2,"));
  EXPECT_THAT(converted(Float32, Float16), StartsWith("copy_packed"));
}

TEST(CudaStrategy, ShortRowsArePackedIfTheDestinationJoinsThem) {
  const auto crop = [](int64_t width, int64_t dst_pitch) {
    return Recorder().copy(imagined(Float32, {99'999, width}, {dst_pitch, 1}),
                           imagined(Float32, {99'999, width}, {99, 1}));
  };
  EXPECT_THAT(crop(63, 63), StartsWith("copy_packed"));
  EXPECT_THAT(crop(64, 64), StartsWith("copy_rows"));
  EXPECT_THAT(crop(63, 65), StartsWith("copy_rows"));
}

TEST(CudaStrategy, RowsAndSquaresGiveWayToPackedTilesAlongManyWideAxes) {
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
  EXPECT_THAT(reversed(Shape(12, 3), 64), StartsWith("copy_packed"));
  EXPECT_THAT(reversed({1 << 10, 1 << 10, 1 << 4}, 65), StartsWith("copy_rows"));
  EXPECT_THAT(reversed({1 << 10, 1 << 10, 1 << 5}, 65), StartsWith("copy_packed"));
  EXPECT_THAT(reversed({1 << 10, 1 << 15}, 65), StartsWith("copy_rows"));
  Shape squares(12, 2);
  squares.front() = squares.back() = 64;
  EXPECT_THAT(reversed(squares, 1), StartsWith("copy_transpose"));
  squares.push_back(64);
  EXPECT_THAT(reversed(squares, 1), StartsWith("copy_packed"));
}

TEST(CudaStrategy, LongRowsGiveWayOnlyToFullTiles) {
  const Shape far{int64_t{40} << 26, 1 << 26, 1 << 13, 1};
  const auto paste_bias = [&](int64_t width) {
    const Shape shape{8, 32, 2048, width};
    return Recorder().copy(imagined(Float32, shape, far), imagined(Float32, shape, {0, 0, 0, 1}));
  };
  EXPECT_THAT(paste_bias(2908), StartsWith("copy_packed"));
  EXPECT_THAT(paste_bias(2904), StartsWith("copy_rows"));

  const auto read_in_steps = [](int64_t step) {
    Shape shape(13, 2);
    Shape strides;
    for (int d = 0; d < 12; ++d) strides.push_back(4096 << d);
    shape.back() = 256;
    strides.push_back(step);
    return Recorder().copy(imagined(Float32, shape), imagined(Float32, shape, strides));
  };
  EXPECT_THAT(read_in_steps(2), StartsWith("copy_packed"));
  EXPECT_THAT(read_in_steps(15), StartsWith("copy_rows"));
  EXPECT_THAT(read_in_steps(-1), StartsWith("copy_rows"));
}

TEST(CudaStrategy, APackedTileWritesAtLeastASectorAtATime) {
  const auto paste = [](int64_t width) {
    return Recorder().copy(imagined(Float32, {99'999, width}, {99, 1}),
                           imagined(Float32, {99'999, width}, {1, 99'999}));
  };
  EXPECT_THAT(paste(8), StartsWith("copy_packed"));
  EXPECT_THAT(paste(7), StartsWith("copy_rows"));
}

TEST(CudaStrategy, EveryLargePermutationHasATileOfSomeSizeOnEveryDevice) {
  Random random;
  for (int trial = 0; trial < 2000; ++trial) {
    Shape shape;
    for (int64_t count = 1, most = 2L << random.between(0, 9); count < 1 << 26;) {
      count *= shape.emplace_back(random.between(2, most));
    }
    Shape order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    random.shuffle(order);
    Shape strides(shape.size());
    for (int64_t span = 1; const int64_t d : order)
      strides[d] = std::exchange(span, span * shape[d]);
    const DType dtype = random.pick(kWidths);
    Recorder gpu(*random.pick(std::array{&kTuring, &kAmpere, &kHopper, &kBlackwell}));
    const std::string log = gpu.copy(imagined(dtype, shape), imagined(dtype, shape, strides));
    if (strides.back() == 1 ||
        (log.starts_with("copy_transpose") && log.find(", 1,") == std::string::npos))
      continue;
    ASSERT_THAT(log, StartsWith("copy_packed")) << testing::PrintToString(std::tie(shape, strides));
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

TEST(CudaStrategy, BinsStayInSharedMemoryWhileTheyFit) {
  for (const cuda::Limits* limits : {&kHopper, &kTuring}) {
    Recorder gpu(*limits);
    const View x = imagined(Int32, {1 << 24});
    EXPECT_THAT(gpu.count(limits->shared_bytes / 4, x), StartsWith("bincount_shared"));
    EXPECT_THAT(gpu.count(limits->shared_bytes / 4 + 1, x), StartsWith("scatter_atomic"));
    EXPECT_THAT(gpu.count(1000, imagined(Int32, {16'000})), StartsWith("bincount_shared"));
    EXPECT_THAT(gpu.count(1000, imagined(Int32, {15'999})), StartsWith("scatter_atomic"));
  }
}

TEST(CudaStrategy, OnlyABincountOfUnknownLengthWaitsAndOnlyOnce) {
  const View x = imagined(Int64, {1 << 20});
  for (const int64_t bins : {100, 1 << 20}) {
    EXPECT_THAT(Recorder().count(bins, x), Not(HasSubstr("wait")));
    const std::string log = Recorder().try_count(bins, x);
    EXPECT_EQ(log.find("wait"), log.size() - 4) << log;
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

std::string add_rows(Recorder& gpu, DType dtype, int64_t entries, int64_t width, int64_t rows,
                     ScatterOptions options = {Reduce::Sum}) {
  return gpu.scatter(imagined(dtype, {rows, width}), imagined(Int64, {entries}),
                     imagined(dtype, {entries, width}), options);
}

TEST(CudaStrategy, ManyWideRowsAreSorted) {
  Recorder gpu;
  const auto sorts = HasSubstr("reduce_pieces");
  EXPECT_THAT(add_rows(gpu, Float32, 1 << 22, 128, 1 << 18), sorts);
  EXPECT_THAT(add_rows(gpu, Float32, 1 << 22, 8, 1 << 22), Not(sorts));
  EXPECT_THAT(add_rows(gpu, Float32, 1 << 12, 128, 1 << 18), Not(sorts));
  // Atomics are faster in the cache, and 16-bit rows are read faster than they are added.
  EXPECT_THAT(add_rows(gpu, Float32, 1 << 22, 32, 1 << 20), sorts);
  EXPECT_THAT(add_rows(gpu, Float32, 1 << 22, 32, 1 << 10), Not(sorts));
  EXPECT_THAT(add_rows(gpu, BFloat16, 1 << 22, 32, 1 << 10), sorts);
  // Stores are worth saving only if most are overwritten.
  EXPECT_THAT(add_rows(gpu, Float32, 1 << 22, 128, 1 << 10, {}), sorts);
  EXPECT_THAT(add_rows(gpu, Float32, 1 << 22, 128, 1 << 22, {}), Not(sorts));
}

TEST(CudaStrategy, ASortTakesAsFewPassesAsItsKeysNeed) {
  const auto passes = [](int64_t size, int64_t entries) {
    const std::string log = Recorder().group(imagined(Int64, {entries}), false, size, entries);
    return std::ranges::count(log, '\n') - 1;
  };
  EXPECT_EQ(passes(255, 5000), 1);
  EXPECT_EQ(passes(256, 5000), 2);
  EXPECT_EQ(passes(INT32_MAX, 4097), 4);
  EXPECT_EQ(Recorder().group(imagined(Int64, {4096}), false, INT32_MAX, 4096),
            "group_tiles<i64, void, MatrixWalk>");
}

TEST(CudaStrategy, TheBitsOfARepeatableSumDoNotDependOnTheDevice) {
  for (const cuda::Limits* limits : {&kHopper, &kTuring}) {
    Recorder gpu(*limits);
    const ScatterOptions ordered{Reduce::Sum, true, true};
    EXPECT_THAT(add_rows(gpu, Float32, 4097, 1, 1489, ordered), HasSubstr("bincount_exact"));
    EXPECT_THAT(add_rows(gpu, Float32, 4096, 1, 1489, ordered), HasSubstr("reduce_pieces"));
    EXPECT_THAT(add_rows(gpu, Float32, 4097, 1, 1490, ordered), HasSubstr("reduce_pieces"));
    EXPECT_THAT(add_rows(gpu, Int32, 4097, 1, 1490, ordered), StartsWith("scatter_atomic"));
  }
}

TEST(CudaStrategy, LinesStayOnChipWhileTheyFitAndFillTheDevice) {
  const auto set = [](int64_t lanes, int64_t entries, int64_t bound, bool deterministic = false) {
    return Recorder().scatter(imagined(Float32, {lanes, bound}), imagined(Int64, {lanes, entries}),
                              imagined(Float32, {lanes, entries}), {.deterministic = deterministic},
                              {}, 1);
  };
  const auto on_chip = StartsWith("scatter_lines");
  EXPECT_THAT(set(66, 56'064, 56'064), on_chip);
  EXPECT_THAT(set(66, 56'064, 56'065), Not(on_chip));
  EXPECT_THAT(set(65, 4097, 4097), Not(on_chip));
  EXPECT_THAT(set(65, 4096, 4097), on_chip);
  EXPECT_THAT(set(999, 32, 256), on_chip);
  EXPECT_THAT(set(999, 32, 257), Not(on_chip));
  EXPECT_THAT(set(999, 31, 31), Not(on_chip));
  EXPECT_THAT(set(999, 32, 32, true), StartsWith("group_tiles"));
}

TEST(CudaStrategy, OnlyATableAsSmallAsItsEntriesIsStaged) {
  Recorder gpu;
  const auto stages = HasSubstr("scatter_settle");
  EXPECT_THAT(add_rows(gpu, Float16, 100, 64, 4096), stages);
  EXPECT_THAT(add_rows(gpu, Float16, 100, 64, 4097), Not(stages));
  add_rows(gpu, Float16, 100, 64, int64_t{1} << 33);
  EXPECT_LE(gpu.most_scratch, 1 << 20);
  EXPECT_THAT(add_rows(gpu, Float16, 4097, 64, 1 << 16), stages);
  EXPECT_THAT(add_rows(gpu, Float16, 4096, 64, 1 << 16), Not(stages));
  EXPECT_THAT(add_rows(gpu, Float16, 1 << 20, 1, 1 << 23), stages);
  EXPECT_THAT(add_rows(gpu, Float16, 1 << 20, 1, (1 << 23) + 8), Not(stages));
}

TEST(CudaStrategy, ScratchFollowsTheIndexUpToItsLimit) {
  Random random;
  const auto any_size = [&](int bits) { return random.between(1, 1L << random.between(0, bits)); };
  for (int trial = 0; trial < 300; ++trial) {
    const DType dtype = random.pick(std::array{BFloat16, Float32, Complex128});
    const int64_t entries = any_size(27);
    const int64_t width = any_size(std::min(12, 34 - static_cast<int>(std::log2(entries))));
    const View index = imagined(Int64, random.coin() ? Shape{entries} : Shape{entries, width});
    Recorder gpu;
    gpu.scatter(imagined(dtype, {any_size(24), width}), index, imagined(dtype, {entries, width}),
                {random.coin() ? Reduce::Mean : Reduce::Sum, true, random.coin()});
    EXPECT_LE(gpu.most_scratch, kScratchLimit);
    EXPECT_LE(gpu.most_scratch, 32 * index.count() + (16 << 20));
  }
  Recorder gpu;
  add_rows(gpu, BFloat16, 1 << 28, 512, 1 << 20);
  EXPECT_THAT(gpu.most_scratch,
              testing::AllOf(testing::Gt(kScratchLimit / 2), testing::Le(kScratchLimit)));
  gpu.reduce(imagined(Complex128, {9, 4}), imagined(Complex128, {(1 << 30) - 1, 4}),
             {.reduce = Reduce::Set, .winners = imagined(Int64, {9, 4})});
  EXPECT_LE(gpu.most_scratch, kScratchLimit);
}

TEST(CudaStrategy, AStagedTallTableKeepsItsRowsWhole) {
  Recorder gpu;
  const std::string log =
      add_rows(gpu, BFloat16, 1 << 26, 64, 100'000'000, {Reduce::Sum, true, true});
  EXPECT_THAT(log, HasSubstr("reduce_pieces<Sum, float, BFloat16, 4,"));  // Not column by column.
}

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
  const auto once = StartsWith("softmax_lines");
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
    EXPECT_THAT(softmax_rows(gpu, 999, most + 4), StartsWith("softmax_long"));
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
  gpu.cluster_room = 16;
  EXPECT_EQ(softmax_rows(gpu, 999, 131'072),
            "softmax_lines<false, false, float, float, 4, 1, 8, MatrixWalk>");
  gpu.cluster_room = 15;
  const std::string launch = "softmax_long<false, false, float, float, 4, 1, 8, MatrixWalk>";
  EXPECT_EQ(softmax_rows(gpu, 999, 131'072), launch + "\n" + launch);
  EXPECT_EQ(std::tuple(gpu.last_grid.parts, gpu.last_grid.threads), std::tuple(16, 256));
}

// The recorder holds each launch to the device's limits.
TEST(CudaStrategy, ASoftmaxFitsEveryDeviceAndKeepsItsLimitOnScratch) {
  Random random;
  const auto any_size = [&](int bits) { return random.between(1, 1L << random.between(0, bits)); };
  for (int trial = 0; trial < 20'000; ++trial) {
    const Shape shape{any_size(16), 1 + any_size(22), random.coin() ? 1 : any_size(10)};
    const SoftmaxForm form{false, random.coin()};
    DType from = random.pick(std::array{Float16, Float32, Float64});
    DType to = from;
    if (from == Float16 && random.coin()) (form.backward ? from : to) = Float32;
    const View x = imagined(from, shape, random.coin() ? 1 : 0);
    Recorder gpu(*random.pick(std::array{&kTuring, &kAmpere, &kHopper, &kBlackwell}));
    const bool cramped = random.coin();
    if (cramped) gpu.cluster_room = 1;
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
  const auto parts = [](const cuda::Limits& limits, int64_t lines) {
    Recorder gpu(limits);
    softmax_rows(gpu, lines, 65'536);
    return gpu.last_grid.parts;
  };
  EXPECT_EQ(parts(kHopper, 8), 16);
  EXPECT_EQ(parts(kHopper, 16), 8);
  EXPECT_GT(parts(kAmpere, 127), 1);
  EXPECT_EQ(parts(kAmpere, 128), 1);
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
