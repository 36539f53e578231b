// Vulkan's choice of strategy, with no GPU.
#include <gmock/gmock.h>

#include <set>

#include "internal/imagined.h"
#include "support/random.h"
#include "vulkan/families.h"
#include "vulkan/teams.h"

namespace strew::test {
namespace {

using enum DType;
using enum Reduce;
using testing::EndsWith;
using testing::StartsWith;

constexpr vulkan::Limits kLarge{32, 1024, 48 << 10, 132, true, true, true, false};
constexpr vulkan::Limits kModest{32, 1024, 32 << 10, 32, false, false, false, false};

// Each call returns the kernels that it launched.
class Launches : public vulkan::Queue, private Allocator {
 public:
  explicit Launches(const vulkan::Limits& limits = kLarge) : Queue(limits, 0) {}

  std::string copy(const View& dst, const View& src) {
    vulkan::copy(plan_copy(walk_of(dst, src)), *this);
    return take();
  }
  std::string gather(const View& x, const View& index) {
    const View out(x.data(), x.dtype(), index.layout());
    vulkan::gather(plan_index("gather", out, index, x, x.rank() - 1, false), *this);
    return take();
  }
  std::string scatter(const View& out, int dim, const View& index, ScatterOptions options) {
    const View src(out.data(), out.dtype(), Layout(index.shape()));
    vulkan::scatter({plan_index("scatter", src, index, out, dim, false), options}, [] {}, *this);
    return take();
  }
  std::string list(DType dtype, int64_t entries, int64_t bins, ScatterOptions options) {
    return scatter(imagined(dtype, {bins}), 0, imagined(Int64, {entries}), options);
  }
  std::string softmax(const View& x, int dim) {
    vulkan::softmax(plan_softmax({}, x, x, x, dim), *this);
    return take();
  }

  std::set<std::pair<std::string, decltype(vulkan::KernelId::constants)>> pipelines;
  size_t most_scratch = 0;

 private:
  void launch(const vulkan::KernelId& kernel, int64_t workgroups,
              std::span<const std::byte> /*arguments*/,
              std::span<const std::byte> /*walk*/) override {
    EXPECT_GT(workgroups, 0);
    EXPECT_LE(kernel.constants[0], limits().threads);
    EXPECT_EQ(kernel.constants[0] % limits().subgroup, 0);
    EXPECT_TRUE(kernel.variant != vulkan::Variant::Float64 || limits().has_float64);
    EXPECT_TRUE(kernel.variant != vulkan::Variant::FloatAtomics || limits().has_float_atomics);
    EXPECT_TRUE(kernel.variant != vulkan::Variant::Float64Atomics || limits().has_float64_atomics);
    pipelines.emplace(kernel.name, kernel.constants);
    log_ += (log_.empty() ? "" : " ") + std::string(kernel.name);
  }
  void download(void* /*host*/, const void* /*device*/, size_t /*bytes*/) override {}
  Scratch scratch(int64_t bytes) override { return {bytes, stream_, *this}; }

  void* allocate(size_t bytes, const Stream& /*stream*/) override {
    most_scratch = std::max(most_scratch, bytes);
    return imagined(UInt8, {}).data();
  }
  void deallocate(void* /*memory*/, const Stream& /*stream*/) noexcept override {}

  std::string take() { return std::exchange(log_, ""); }

  Stream stream_;
  std::string log_;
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

TEST(VulkanStrategy, AWalkOfOverABillionStepsIsCut) {
  Launches gpu;
  const auto cast = [&](int64_t count) {
    return gpu.copy(target(Float16, {count}), imagined(UInt8, {count}));
  };
  EXPECT_EQ(cast(1 << 30), "copy_rows");
  EXPECT_EQ(cast((1 << 30) + 1), "copy_rows copy_rows");
}

TEST(VulkanStrategy, LinesGoOnChipIfTheyAreLongAndBusy) {
  Launches gpu;
  const auto both = [&](int64_t lanes, int64_t bound, int64_t entries) {
    const View table = imagined(Float32, {lanes, bound});
    const View index = imagined(Int64, {lanes, entries});
    const std::string gather = gpu.gather(table, index);
    return gather + " " + gpu.scatter(table, 1, index, {});
  };
  EXPECT_EQ(both(66, 2048, 512), "gather_lines scatter_lines");
  EXPECT_EQ(both(66, 2048, 16'385), "gather_lines scatter_atomic");
  EXPECT_EQ(both(65, 2048, 512), "gather_words scatter_atomic");
  EXPECT_EQ(both(66, 2047, 512), "gather_words scatter_atomic");
  EXPECT_EQ(both(66, 2048, 511), "gather_words scatter_atomic");
}

TEST(VulkanStrategy, AListIsSummedAsItsBinsAndOrderAllow) {
  Launches gpu;
  EXPECT_EQ(gpu.list(Float32, 1 << 20, 2 * 12'284, {Sum}), "bincount_shared");
  EXPECT_EQ(gpu.list(Float32, 1 << 20, 2 * 12'284 + 1, {Sum}), "scatter_atomic");
  EXPECT_EQ(gpu.list(Float64, 1 << 20, 1000, {Sum}), "bincount_shared");
  EXPECT_EQ(gpu.list(Float32, 1 << 20, 1489, {Sum, true, true}),
            "fill_rows bincount_exact bincount_round");
  EXPECT_THAT(gpu.list(Float32, 1 << 20, 1490, {Sum, true, true}), StartsWith("group_count"));
  EXPECT_THAT(gpu.list(Float32, 256, 9, {Prod}), StartsWith("group_short"));
  EXPECT_THAT(gpu.list(Float32, 257, 9, {Prod}), StartsWith("group_count group_scan group_place"));
}

TEST(VulkanStrategy, ADeviceWithoutFloatAtomicsSumsExactlyOrSorts) {
  Launches gpu(kModest);
  EXPECT_THAT(gpu.list(Float32, 1 << 20, 100, {Sum}), EndsWith("bincount_round"));
  EXPECT_THAT(gpu.list(BFloat16, 1 << 20, 1 << 16, {Mean}), EndsWith("reduce_pieces"));
  EXPECT_EQ(gpu.list(Float32, 1 << 20, 1 << 16, {Amax}), "scatter_atomic");
  EXPECT_EQ(gpu.list(Int64, 1 << 20, 1 << 16, {Sum}), "scatter_atomic");
}

TEST(VulkanStrategy, ScratchStaysWithinItsBound) {
  for (const int subgroup : {4, 32, 128}) {
    vulkan::Limits limits = kLarge;
    limits.subgroup = subgroup;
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
  EXPECT_EQ(gpu.softmax(imagined(Float32, {127, 32'772}), 1), "softmax_lines softmax_lines");
  EXPECT_EQ(gpu.softmax(imagined(Float32, {128, 32'772}), 1), "softmax_lines");
}

TEST(VulkanStrategy, ATeamCoversItsLineAtAnySubgroupSize) {
  Random random;
  for (int trial = 0; trial < 2000; ++trial) {
    vulkan::Limits limits = kModest;
    limits.subgroup = 1 << random.between(2, 7);
    limits.threads = 1 << random.between(8, 10);
    const View x =
        imagined(random.pick(kFloats), {random.size(12), random.size(24), random.size(6)});
    const vulkan::Teams teams = shape_teams(plan_softmax({}, x, x, x, 1), limits);
    ASSERT_GE(teams.chunks * teams.members * teams.slots * teams.along, x.size(1));
    ASSERT_LE(teams.members * teams.spacing, teams.threads);
    ASSERT_LE(teams.threads, limits.threads);
    ASSERT_EQ(teams.threads % limits.subgroup, 0);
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
