#include <gmock/gmock.h>

#include "backend/cuda/recorder.h"
#include "backend/gpu/index/crossing.h"
#include "support/reference.h"

namespace strew::test {
namespace {

using enum DType;
using testing::HasSubstr;
using testing::Not;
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
                         const gpu::Limits& limits = kHopper) {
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
  const auto by_one_list = [](int64_t bound) {
    const View x = imagined(Float32, {999, bound});
    return Recorder().gather(x, x, 1, imagined(Int64, {bound}));
  };
  EXPECT_THAT(by_one_list(3072), StartsWith("gather_lines"));
  EXPECT_THAT(by_one_list(3071), StartsWith("gather_words"));
}

TEST(CudaStrategy, BinsStayInSharedMemoryWhileTheyFit) {
  for (const gpu::Limits* limits : {&kHopper, &kTuring}) {
    Recorder gpu(*limits);
    const View x = imagined(Int32, {1 << 24});
    EXPECT_THAT(gpu.count(limits->shared_bytes / 4, x), StartsWith("bincount_shared"));
    EXPECT_THAT(gpu.count(limits->shared_bytes / 4 + 1, x), StartsWith("bincount_partition"));
    EXPECT_THAT(gpu.count(1000, imagined(Int32, {16'000})), StartsWith("bincount_shared"));
    EXPECT_THAT(gpu.count(1000, imagined(Int32, {15'999})), StartsWith("scatter_atomic"));
  }
}

TEST(CudaStrategy, ALongListIsPartitionedWhileAWindowFits) {
  Recorder gpu;
  const auto partitions = [&](int64_t bins, int64_t entries) {
    return std::ranges::count(gpu.count(bins, imagined(Int32, {entries})), '\n');
  };
  EXPECT_EQ(partitions(99'999, (1 << 22) - 1), 0);
  EXPECT_EQ(partitions(99'999, 1 << 22), 2);
  EXPECT_EQ(partitions(1'859'584, 1 << 26), 2);
  EXPECT_EQ(partitions(1'859'585, 1 << 26), 0);
  EXPECT_EQ(partitions(99'999, (1 << 26) + 1), 5);
  EXPECT_LE(gpu.most_scratch, 3 << 26);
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
  const auto add = [](const gpu::Limits& limits, int64_t width) {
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

TEST(CudaStrategy, ManyRowsOfThreeArePaddedToOneAtomic) {
  const auto pads = [](int64_t entries, int64_t rows, const gpu::Limits& limits = kHopper) {
    Recorder gpu(limits);
    return add_rows(gpu, Float32, entries, 3, rows).find("i64, 4,") != std::string::npos;
  };
  EXPECT_TRUE(pads(1 << 21, 1 << 18));
  EXPECT_FALSE(pads((1 << 21) - 1, 9999));
  EXPECT_FALSE(pads(1 << 21, (1 << 18) + 1));
  EXPECT_TRUE(pads(1 << 25, 1 << 20));
  EXPECT_FALSE(pads(1 << 25, (1 << 20) + 1));
  EXPECT_FALSE(pads(1 << 21, 1 << 18, kAmpere));
}

TEST(CudaStrategy, ValuesThatCrossTheTableAreReadInItsOrderAndCopiedIfMany) {
  const auto add = [](int64_t entries, int64_t width) {
    return Recorder().scatter(imagined(Float32, {entries, width}), imagined(Int64, {entries}),
                              imagined(Float32, {entries, width}, {1, entries}), {Reduce::Sum});
  };
  EXPECT_THAT(add(4096, 512), StartsWith("scatter_atomic"));
  EXPECT_THAT(add(8192, 512), testing::MatchesRegex("copy_transpose.*\nscatter_atomic.*i64, 4,.*"));
  EXPECT_THAT(add(1 << 22, 2), StartsWith("scatter_atomic"));
  EXPECT_THAT(add((1 << 19) + 1, 512), Not(HasSubstr("copy_")));
}

TEST(CudaStrategy, OnlyManyEntriesAreReordered) {
  const auto reorders = [](int64_t entries) {
    const View values = imagined(Float32, {entries, 64}, {1, entries});
    const IndexPlan plan = plan_index("scatter", values, imagined(Int64, {entries}),
                                      imagined(Float32, {9999, 64}), 0, true);
    return gpu::reordered({plan, {Reduce::Sum}}, kHopper).has_value();
  };
  EXPECT_TRUE(reorders(4096));
  EXPECT_FALSE(reorders(4095));
}

TEST(CudaStrategy, LanesGoThroughALargeTableInWaves) {
  const auto waves = [](int64_t lanes, int64_t bound) {
    const View x = imagined(Float32, {lanes, bound});
    const IndexPlan plan = plan_index("scatter", x, imagined(Int64, {lanes, bound}), x, 1, false);
    return gpu::waves_for({plan, {Reduce::Sum}}, kHopper);
  };
  EXPECT_EQ(waves(4, 400'000), 1);
  EXPECT_EQ(waves(4, 420'000), 2);
  EXPECT_EQ(waves(3, 1 << 24), 1);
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
            "group_tiles<i64, 0, true, MatrixWalk>");
}

TEST(CudaStrategy, TheBitsOfARepeatableSumDoNotDependOnTheDevice) {
  for (const gpu::Limits* limits : {&kHopper, &kTuring}) {
    Recorder gpu(*limits);
    const ScatterOptions ordered{Reduce::Sum, true, true};
    EXPECT_THAT(add_rows(gpu, Float32, 4097, 1, 1489, ordered), HasSubstr("bincount_exact"));
    EXPECT_THAT(add_rows(gpu, Float32, 4096, 1, 1489, ordered), StartsWith("scatter_owned"));
    EXPECT_THAT(add_rows(gpu, Float32, 4097, 1, 1490, ordered), StartsWith("scatter_owned"));
    const auto in_bands = HasSubstr("bincount_round<true>");
    EXPECT_THAT(add_rows(gpu, Float32, 1 << 18, 1, 1 << 15, ordered), in_bands);
    EXPECT_THAT(add_rows(gpu, Float32, (1 << 18) - 1, 1, 1490, ordered), Not(in_bands));
    EXPECT_THAT(add_rows(gpu, Float32, 1 << 18, 1, (1 << 15) + 1, ordered), Not(in_bands));
    EXPECT_THAT(add_rows(gpu, Float32, 1 << 18, 2, 1490, ordered), Not(in_bands));
    EXPECT_THAT(add_rows(gpu, Float32, 1 << 27, 1, 1 << 21, ordered), in_bands);
    EXPECT_THAT(add_rows(gpu, Float32, 1 << 27, 1, (1 << 21) + 1, ordered), Not(in_bands));
    EXPECT_THAT(add_rows(gpu, Float32, (1 << 27) + 1, 1, 1490, ordered), Not(in_bands));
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
  EXPECT_THAT(set(999, 128, 1024), on_chip);
  EXPECT_THAT(set(999, 128, 1025), Not(on_chip));
  EXPECT_THAT(set(999, 127, 127), Not(on_chip));
  EXPECT_THAT(set(99, 128, 128, true), StartsWith("scatter_owned"));
  const auto mean = [](int64_t entries) {
    const View x = imagined(Float32, {999, entries});
    return Recorder().scatter(x, imagined(Int64, {999, entries}), x, {Reduce::Mean}, {}, 1);
  };
  EXPECT_THAT(mean(32), on_chip);
  EXPECT_THAT(mean(31), Not(on_chip));
  const auto sparse_mean = [](int64_t bound) {
    return Recorder().scatter(imagined(Float32, {999, bound}), imagined(Int64, {999, 32}),
                              imagined(Float32, {999, 32}), {Reduce::Mean}, {}, 1);
  };
  EXPECT_THAT(sparse_mean(1024), on_chip);
  EXPECT_THAT(sparse_mean(1025), Not(on_chip));
}

TEST(CudaStrategy, ASmallScatterThatNeedsWholeTotalsIsOneLaunch) {
  const auto launches = [](int64_t entries, int64_t width, const gpu::Limits& limits = kHopper) {
    Recorder gpu(limits);
    const std::string log = add_rows(gpu, Float16, entries, width, 1 << 20);
    EXPECT_TRUE(log.find('\n') != std::string::npos || gpu.most_scratch == 0);
    return log.find('\n') == std::string::npos ? log.substr(0, log.find('<')) : "several";
  };
  EXPECT_EQ(launches(64, 64), "scatter_short");
  EXPECT_EQ(launches(65, 64), "scatter_owned");
  EXPECT_EQ(launches(64, 1 << 16), "scatter_owned");
  EXPECT_EQ(launches(4, 1 << 23), "scatter_short");
  EXPECT_EQ(launches(5, 1 << 23), "several");
  EXPECT_EQ(launches(1 << 14, 8), "scatter_owned");
  EXPECT_EQ(launches((1 << 14) + 1, 8), "several");
  EXPECT_EQ(launches(1 << 14, 8, kTuring), "several");
  EXPECT_EQ(launches(1 << 12, 2048), "scatter_owned");
  EXPECT_EQ(launches(1 << 12, 2056), "several");
}

TEST(CudaStrategy, AtomicsKeepTheLongGroupsAndOverwriteOldValues) {
  Recorder gpu;
  EXPECT_THAT(add_rows(gpu, Float16, 3231, 8, 100), StartsWith("scatter_owned"));
  EXPECT_THAT(add_rows(gpu, Float16, 3232, 8, 100), StartsWith("scatter_stage"));
  EXPECT_THAT(add_rows(gpu, Float16, 1 << 18, 8, 100), StartsWith("scatter_stage"));
  EXPECT_THAT(add_rows(gpu, Float16, (1 << 18) + 1, 8, 100), HasSubstr("scatter_settle"));
  EXPECT_THAT(add_rows(gpu, Float16, 3232, 8, 100, {Reduce::Mean}), HasSubstr("scatter_settle"));
  gpu.room_together = 0;
  EXPECT_THAT(add_rows(gpu, Float16, 3232, 8, 100), HasSubstr("scatter_settle"));
  EXPECT_THAT(add_rows(gpu, Float32, 1 << 20, 1, 1 << 30, {Reduce::Amax, false}),
              testing::MatchesRegex("scatter_atomic<Set[^\n]*\nscatter_atomic<Max[^\n]*"));
}

TEST(CudaStrategy, ABagGetsAThreadUnlessBagsAreLong) {
  const auto bags = [](int64_t entries) {
    return Recorder().bags(imagined(Float32, {99, 8}), imagined(Int64, {entries}), 10, Reduce::Sum);
  };
  EXPECT_THAT(bags(2569), StartsWith("reduce_bags"));
  EXPECT_EQ(bags(2570), "");
}

TEST(CudaStrategy, OnlyATableAsSmallAsItsEntriesIsStaged) {
  Recorder gpu(kPatientHopper);
  const auto stages = HasSubstr("scatter_settle");
  EXPECT_THAT(add_rows(gpu, Float16, 100, 64, 4096), stages);
  EXPECT_THAT(add_rows(gpu, Float16, 100, 64, 4097), Not(stages));
  add_rows(gpu, Float16, 100, 64, int64_t{1} << 33);
  EXPECT_LE(gpu.most_scratch, 1 << 20);
  EXPECT_THAT(add_rows(gpu, Float16, 4097, 64, 1 << 16), stages);
  EXPECT_THAT(add_rows(gpu, Float16, 4096, 64, 1 << 16), Not(stages));
  const auto by_lists = [&](int64_t lists) {
    return gpu.scatter(imagined(Float16, {50'000, lists}), imagined(Int64, {4096, lists}),
                       imagined(Float16, {4096, lists}), {Reduce::Sum});
  };
  EXPECT_THAT(by_lists(9), stages);
  EXPECT_THAT(by_lists(8), Not(stages));
  EXPECT_THAT(add_rows(gpu, Float16, 1 << 20, 1, 1 << 23), stages);
  EXPECT_THAT(add_rows(gpu, Float16, 1 << 20, 1, (1 << 23) + 8), Not(stages));
}

TEST(CudaStrategy, ScratchFollowsTheIndexUpToItsLimit) {
  Random random;
  for (int trial = 0; trial < 300; ++trial) {
    const DType dtype = random.pick(std::array{BFloat16, Float32, Complex128});
    const int64_t entries = random.size(27);
    const int64_t width = random.size(std::min(12, 34 - static_cast<int>(std::log2(entries))));
    const View index = imagined(Int64, random.coin() ? Shape{entries} : Shape{entries, width});
    Recorder gpu;
    gpu.scatter(imagined(dtype, {random.size(24), width}), index, imagined(dtype, {entries, width}),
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

}  // namespace
}  // namespace strew::test
