// Vulkan's choice of strategy, with no GPU.
#include <gmock/gmock.h>

#include <set>

#include "backend/gpu/calls.h"
#include "backend/vulkan/runtime/pipelines/kernel_id.h"

namespace strew::test {
namespace {

using enum DType;
using enum Reduce;
using testing::EndsWith;
using testing::StartsWith;

constexpr gpu::Limits kLarge{
    .shared_bytes = 48 << 10, .multiprocessors = 132, .cache_bytes = 33 << 20};
constexpr gpu::Limits kModest{.shared_bytes = 32 << 10,
                              .multiprocessors = 32,
                              .cache_bytes = 8 << 20,
                              .has_float64 = false,
                              .has_float_atomics = false,
                              .has_float64_atomics = false};

// Each call returns the names of the kernels that it launched.
class Launches : public Calls {
 public:
  explicit Launches(const gpu::Limits& limits = kLarge) : Calls(limits, vulkan::strategies()) {}

  std::string gather(const View& x, const View& index) {
    return Calls::gather({x.data(), x.dtype(), index.layout()}, x, x.rank() - 1, index);
  }
  std::string scatter(const View& out, int dim, const View& index, ScatterOptions options) {
    return Calls::scatter(out, index, {out.data(), out.dtype(), Layout(index.shape())}, options, {},
                          dim);
  }
  std::string list(DType dtype, int64_t entries, int64_t bins, ScatterOptions options) {
    return scatter(imagined(dtype, {bins}), 0, imagined(Int64, {entries}), options);
  }
  std::string softmax(const View& x, int dim) { return Calls::softmax(x, x, dim); }

  std::set<std::pair<std::string, decltype(vulkan::KernelId::constants)>> pipelines;

 private:
  void launch(const gpu::Launch& launch) override {
    EXPECT_GT(launch.grid.blocks, 0);
    EXPECT_GT(launch.grid.depth, 0);
    EXPECT_LE(launch.grid.threads, limits().threads);
    EXPECT_EQ(launch.grid.threads % limits().warp, 0);
    const auto kernel = vulkan::KernelId::of(launch, limits());
    EXPECT_TRUE(kernel.variant != vulkan::Variant::Float64 || limits().has_float64);
    EXPECT_TRUE(kernel.variant != vulkan::Variant::FloatAtomics || limits().has_float_atomics);
    EXPECT_TRUE(kernel.variant != vulkan::Variant::Float64Atomics || limits().has_float64_atomics);
    pipelines.emplace(kernel.name, kernel.constants);
    note(kernel.name);
  }
};

View turned(DType dtype, int64_t rows, int64_t columns) {
  return imagined(dtype, {rows, columns}, {1, rows});
}

// Apart from the sources, since a copy in place has no tiles.
View target(DType dtype, const Shape& shape) { return imagined(dtype, shape, 1 << 30); }

TEST(VulkanStrategy, LargePermutationsGoInTiles) {
  Launches gpu;
  for (const DType dtype : kWidths) {
    EXPECT_EQ(gpu.copy(target(dtype, {255, 257}), turned(dtype, 255, 257)), "copy_rows");
    EXPECT_EQ(gpu.copy(target(dtype, {256, 256}), turned(dtype, 256, 256)), "copy_tiles");
    EXPECT_EQ(gpu.copy(target(dtype, {8191, 8209}), turned(dtype, 8191, 8209)), "copy_tiles");
    EXPECT_EQ(gpu.copy(target(dtype, {1 << 20, 3}), turned(dtype, 1 << 20, 3)), "copy_tiles");
    EXPECT_EQ(gpu.copy(target(dtype, {999, 999}), imagined(dtype, {999, 999}, {1001, 1})),
              "copy_rows");
  }
}

TEST(VulkanStrategy, PartsOfAJoinShareLaunchesUnlessTheyConvertOrTurn) {
  Launches gpu;
  const auto apart = [&](int64_t gap, int parts, DType from = UInt8) {
    return gpu.join(target(UInt8, {99}), imagined(from, {99}), parts, 99 + gap);
  };
  EXPECT_EQ(apart(1, 28), "copy_parts");
  EXPECT_EQ(apart(1, 30), "copy_parts\ncopy_parts");
  EXPECT_EQ(apart(0, 188), "copy_runs");
  EXPECT_EQ(apart(0, 189), "copy_runs\ncopy_runs");
  EXPECT_EQ(apart(0, 2, Int16), "copy_rows\ncopy_rows");
  const auto turn = [&](int64_t rows, int64_t columns) {
    return gpu.join(target(Float32, {rows, columns}), turned(Float32, rows, columns), 1, 0);
  };
  EXPECT_EQ(turn(1024, 1536), "copy_parts");
  EXPECT_EQ(turn(1024, 1537), "copy_tiles");
  EXPECT_EQ(turn(1 << 20, 7), "copy_parts");
  EXPECT_EQ(turn(1 << 20, 8), "copy_tiles");
}

TEST(VulkanStrategy, AWalkOfOverABillionStepsIsCut) {
  Launches gpu;
  const auto cast = [&](int64_t count) {
    return gpu.copy(target(Float16, {count}), imagined(UInt8, {count}));
  };
  EXPECT_EQ(cast(1 << 30), "copy_rows");
  EXPECT_EQ(cast((1 << 30) + 1), "copy_rows\ncopy_rows");
}

TEST(VulkanStrategy, LinesGoOnChipIfTheyAreLongAndBusy) {
  Launches gpu;
  const auto both = [&](int64_t lanes, int64_t bound, int64_t entries) {
    const View table = imagined(Float32, {lanes, bound});
    const View index = imagined(Int64, {lanes, entries});
    const std::string gather = gpu.gather(table, index);
    return gather + "\n" + gpu.scatter(table, 1, index, {});
  };
  EXPECT_EQ(both(66, 2048, 512), "gather_lines\nscatter_lines");
  EXPECT_EQ(both(66, 2048, 16'385), "gather_lines\nscatter_atomic");
  EXPECT_EQ(both(65, 2048, 512), "gather_words\nscatter_atomic");
  EXPECT_EQ(both(66, 2047, 512), "gather_words\nscatter_atomic");
  EXPECT_EQ(both(66, 2048, 511), "gather_words\nscatter_atomic");
}

TEST(VulkanStrategy, AListIsSummedAsItsBinsAndOrderAllow) {
  Launches gpu;
  EXPECT_EQ(gpu.list(Float32, 1 << 20, 2 * 12'284, {Sum}), "bincount_shared");
  EXPECT_EQ(gpu.list(Float32, 1 << 20, 2 * 12'284 + 1, {Sum}), "scatter_atomic");
  EXPECT_EQ(gpu.list(Float64, 1 << 20, 1000, {Sum}), "bincount_shared");
  EXPECT_EQ(gpu.list(Float32, 1 << 20, 1489, {Sum, true, true}),
            "fill_rows\nbincount_exact\nbincount_round");
  EXPECT_THAT(gpu.list(Float32, 1 << 17, 1490, {Sum, true, true}), StartsWith("group_count"));
  EXPECT_THAT(gpu.list(Float32, 7204, 9, {Prod}), StartsWith("group_short"));
  EXPECT_THAT(gpu.list(Float32, 7205, 9, {Prod}),
              StartsWith("group_count\ngroup_scan\ngroup_place"));
}

TEST(VulkanStrategy, ADeviceWithoutFloatAtomicsSumsExactlyOrSorts) {
  Launches gpu(kModest);
  EXPECT_THAT(gpu.list(Float32, 1 << 20, 100, {Sum}), EndsWith("bincount_round"));
  EXPECT_THAT(gpu.list(BFloat16, 1 << 17, 1 << 16, {Mean}), EndsWith("reduce_pieces"));
  EXPECT_EQ(gpu.list(Float32, 1 << 20, 1 << 16, {Amax}), "scatter_atomic");
  EXPECT_EQ(gpu.list(Int64, 1 << 20, 1 << 16, {Sum}), "scatter_atomic");
}

TEST(VulkanStrategy, ScratchStaysWithinItsBound) {
  for (const int subgroup : {4, 32, 128}) {
    vulkan::Limits limits = kLarge;
    limits.warp = subgroup;
    for (const int64_t entries : {int64_t{300}, int64_t{1} << 20, int64_t{1} << 32}) {
      Launches gpu(limits);
      gpu.list(BFloat16, entries, int64_t{1} << 28, {Mean, false, true});
      EXPECT_LE(gpu.most_scratch, std::min<int64_t>(32 * entries + (16 << 20), kScratchLimit));
    }
  }
}

TEST(VulkanStrategy, ASoftmaxTakesTwoLaunchesOnlyForFewLongLines) {
  Launches gpu;
  EXPECT_EQ(gpu.softmax(imagined(Float32, {127, 32'768}), 1), "softmax_lines");
  EXPECT_EQ(gpu.softmax(imagined(Float32, {127, 32'772}), 1), "softmax_lines\nsoftmax_lines");
  EXPECT_EQ(gpu.softmax(imagined(Float32, {128, 32'772}), 1), "softmax_lines");
}

TEST(VulkanStrategy, ATeamCoversItsLineAtAnySubgroupSize) {
  Random random;
  for (int trial = 0; trial < 2000; ++trial) {
    vulkan::Limits limits = kModest;
    limits.warp = 1 << random.between(2, 7);
    limits.threads = 1 << random.between(8, 10);
    const View x =
        imagined(random.pick(kFloats), {random.size(12), random.size(24), random.size(6)});
    const gpu::SoftmaxTeams teams =
        vulkan::strategies().shape_teams(plan_softmax({}, x, x, x, 1), limits);
    ASSERT_GE(teams.chunks * teams.members * teams.slots * teams.packing.along, x.size(1));
    ASSERT_LE(teams.members * teams.spacing, teams.threads);
    ASSERT_LE(teams.threads, limits.threads);
    ASSERT_EQ(teams.threads % limits.warp, 0);
  }
}

TEST(VulkanStrategy, NewShapesSeldomNeedANewPipeline) {
  Launches gpu;
  Random random;
  for (int trial = 0; trial < 5000; ++trial) {
    const Shape shape{random.size(13), random.size(13)};
    gpu.copy(target(Float32, shape), turned(Float32, shape[0], shape[1]));
    gpu.gather(imagined(Float32, shape), imagined(Int64, shape));
    gpu.scatter(imagined(Float32, shape), 0, imagined(Int64, shape, {1, 0}), {Sum});
    gpu.softmax(imagined(Float32, shape), 1);
  }
  EXPECT_LT(gpu.pipelines.size(), 200);
}

}  // namespace
}  // namespace strew::test
