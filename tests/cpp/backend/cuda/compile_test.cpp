// NVRTC needs no GPU, so every kernel is compiled even where none can run.
#include <gmock/gmock.h>

#include <filesystem>
#include <set>

#include "backend/cuda/kernels/index/declarations.h"
#include "backend/cuda/recorder.h"
#include "backend/cuda/runtime/compiler.h"

namespace strew::test {
namespace {

using enum DType;

constexpr int kAnyVersion = 20;

const cuda::Compiler& compiler() {
  static const auto found = cuda::Compiler::find(kAnyVersion, {});
  return *found;
}

void expect_all_compile(const Recorder& gpu) {
  for (const cuda::KernelId& kernel : gpu.kernels) {
    EXPECT_THAT(compiler().build(kernel, gpu.limits().architecture).symbol,
                testing::HasSubstr(kernel.name));
  }
}

TEST(CudaCompile, EveryKernelForEveryDType) {
  gpu::Limits limits = kHopper;
  Recorder gpu(limits);
  for (int turn = 0; const DType dtype : kDTypes) {
    limits.saves_launches = false;
    use_every_strategy(gpu, dtype, 2);
    limits.saves_launches = true;
    gpu.scatter(imagined(dtype, {99, 3}), imagined(Int64, {99'999}), imagined(dtype, {99'999, 3}),
                {turn % 4 == 0 ? Reduce::Sum : Reduce::Prod});
    for (const int64_t entries : {9, 999}) {
      gpu.scatter(
          imagined(dtype, {9, 8}), imagined(Int64, {entries}), imagined(dtype, {entries, 8}),
          {std::array{Reduce::Mean, Reduce::Set, Reduce::Prod}.at(turn++ % 3), false, true});
    }
  }
  gpu.launch({kernels::IndexAssert{}, {1}, {}});
  expect_all_compile(gpu);

  std::set<std::string> compiled;
  std::set<std::string> defined;
  for (const cuda::KernelId& kernel : gpu.kernels) compiled.insert(kernel.name);
  for (const cuda::Source& source : cuda::kernel_sources()) {
    if (std::string_view(source.text).find("__global__") == std::string_view::npos) continue;
    defined.insert(std::filesystem::path(source.path).stem());
  }
  EXPECT_EQ(compiled, defined);
}

TEST(CudaCompile, DeepWalksOnOtherArchitectures) {
  constexpr gpu::Limits kFuture = cuda_gpu(990, 200, 200, 100);
  for (const auto& [limits, rank] :
       {std::pair{&kTuring, 5}, {&kAmpere, 3}, {&kBlackwell, 4}, {&kFuture, 16}}) {
    Recorder gpu(*limits);
    use_every_strategy(gpu, BFloat16, rank);
    expect_all_compile(gpu);
    const std::string image = compiler().build(gpu.kernels[0], limits->architecture).image;
    EXPECT_EQ(image.starts_with("\177ELF"), limits != &kFuture) << "sm_" << limits->architecture;
  }
}

TEST(CudaCompile, ACappedGpuGetsTheOlderInstructions) {
  const cuda::KernelId kernel{"copy_tiles", {"u8", "u8", "MatrixWalk"}};
  EXPECT_THAT(compiler().build(kernel, 90, 80).image, testing::HasSubstr("cp.async"));
  EXPECT_THAT(
      compiler().build(kernel, 90, 75).image,
      testing::AllOf(testing::HasSubstr("sm_75"), testing::Not(testing::HasSubstr("cp.async"))));
}

// KernelCaches runs it in processes whose cache is in trouble.
TEST(CudaCompile, AKernelIsMachineCodeForItsGpu) {
  const cuda::Binary binary = compiler().build({"group_sort", {}}, 90);
  EXPECT_THAT(binary.image,
              testing::AllOf(testing::StartsWith("\177ELF"), testing::HasSubstr(binary.symbol)));
}

TEST(CudaCompile, AKernelComesFromTheDiskTheSecondTime) {
  const cuda::KernelId kernel{"fill_rows", {"u8", 2, 8, "AnyWalk"}};
  const cuda::Binary first = compiler().build(kernel, 80);
  const int64_t compiled = detail::kernels_compiled();
  EXPECT_EQ(compiler().build(kernel, 80).image, first.image);
  EXPECT_EQ(detail::kernels_compiled(), compiled);
  EXPECT_NE(compiler().build(kernel, 90).image, first.image);
}

// NVRTC 13 starts at sm_75.
TEST(CudaCompile, AnOldGpuGetsAnNvrtcThatKnowsIt) {
  const auto cause = compiler().obstacle(70);
  if (!cause) GTEST_SKIP() << "the first NVRTC found is " << compiler().name();
  EXPECT_THAT(*cause, testing::HasSubstr("nvidia-cuda-nvrtc-cu12"));
  // Where NVIDIA's Python package for CUDA 12 lies beside that for 13.
  const auto older = std::filesystem::path(NVRTC_FOLDER) / "../../cuda_nvrtc/lib";
  if (!exists(older)) GTEST_SKIP() << "there is no NVRTC 12";
  detail::add_compiler_folder(older);
  const auto found = cuda::Compiler::find(kAnyVersion, {90, 70, 61});
  EXPECT_THAT(found->build({"group_sort", {}}, 70).image, testing::StartsWith("\177ELF"));
  EXPECT_THAT(found->obstacle(61), testing::Optional(testing::HasSubstr("needs sm_70")));
  EXPECT_EQ(cuda::Compiler::find(kAnyVersion, {90, 61})->name(), compiler().name());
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
    const Shape order = random.permutation(shape.size());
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

TEST(CudaCompile, FailuresAreErrors) {
  EXPECT_THROW(compiler().build({"fill_rows", {"u8", 2, 8, "AnyWalk"}}, 52), UnsupportedError);
  EXPECT_THROW(compiler().build({"fill_rows", {"Missing"}}, 90), DeviceError);
}

}  // namespace
}  // namespace strew::test
