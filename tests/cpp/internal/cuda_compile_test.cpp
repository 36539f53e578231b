// NVRTC needs no GPU, so every kernel is compiled even where none can run.
#include <gmock/gmock.h>

#include <filesystem>
#include <set>

#include "cuda/runtime/compiler.h"
#include "cuda/runtime/sources.h"
#include "internal/recorder.h"

namespace strew::test {
namespace {

using enum DType;

const cuda::Compiler& compiler() {
  constexpr int kAnyVersion = 20;
  return cuda::Compiler::get(kAnyVersion);
}

// Each strategy, on walks of `rank` axes and with values of `dtype`.
void use_every_strategy(Recorder& gpu, DType dtype, int rank) {
  const auto gappy = [&](DType type, bool transposed = false) {
    Shape shape{128, 128};
    Shape strides = transposed ? Shape{1, 128} : Shape{256, 1};
    for (int64_t span = 1 << 16; std::ssize(shape) < rank; span *= 3) {
      shape.insert(shape.begin(), 2);
      strides.insert(strides.begin(), span);
    }
    return imagined(type, shape, strides);
  };
  const View x = gappy(dtype);
  const View index = gappy(Int64);
  gpu.copy(x, gappy(dtype == Float32 ? Float64 : Float32));
  gpu.copy(gappy(Float16), gappy(dtype, true));
  const DType narrow = size_of(dtype) == 2 ? UInt8 : dtype;
  gpu.copy(imagined(narrow, {99'999, 3}),
           imagined(dtype, {99'999, 3}, {1, int64_t{1} << (15 + rank)}));
  gpu.fill(imagined(dtype, {9, 99}, {128, 1}), Value{});
  gpu.gather(x, x, 0, index);
  gpu.gather(imagined(dtype, {99, 999}), imagined(dtype, {99, 999}), 0, imagined(Int32, {99}));
  gpu.gather(imagined(dtype, {99, 999}), imagined(dtype, {99, 999}), 1, imagined(Int64, {999}));
  const View table = imagined(dtype, {9, 8});
  const View rows = imagined(dtype, {5000, 8});
  const View list = imagined(Int32, {5000});
  int turn = static_cast<int>(dtype);
  for (const Reduce reduce :
       {Reduce::Set, Reduce::Mean, Reduce::Prod, Reduce::Amin, Reduce::Amax}) {
    if (is_complex(dtype) && reduce >= Reduce::Amin) continue;
    // Every strategy meets every dtype and every reduction, if not every pair of them.
    switch (turn++ % 3) {
      case 0: gpu.scatter(x, index, x, {reduce}); break;
      case 1: gpu.scatter(x, index, x, {reduce}, {}, rank - 1); break;
      default: gpu.scatter(imagined(dtype, {1 << 20, 8}), list, rows, {reduce, false, true});
    }
  }
  gpu.reduce(table, rows,
             {.reduce = is_complex(dtype) ? Reduce::Set : Reduce::Amax,
              .rows = list,
              .winners = imagined(Int64, {9, 8})});
  gpu.group(imagined(Int64, {10}), true, 9, 99);
  gpu.group(imagined(Int64, {99}), false, 9, 99);
  for (const bool deterministic : {false, true}) {
    gpu.scatter(imagined(dtype, {9}), list, imagined(dtype, {5000}),
                {Reduce::Sum, true, deterministic});
  }
  if (is_integral(dtype)) {
    gpu.count(9, imagined(dtype, {999}));
    gpu.largest(imagined(dtype, {99}));
  }
  for (int form = 0; is_floating(dtype) && form < 4; ++form) {
    const SoftmaxForm which{form >= 2, form == 1 || form == 2};
    gpu.softmax(x, x, rank - 1 - (form + rank) % 2, which);
    const View rows_of = imagined(dtype, {2, turn++ % 2 == 0 ? 6 : 1 << 22});
    gpu.softmax(rows_of, rows_of, 1, which);
    if (form == static_cast<int>(dtype) % 4) gpu.softmax_groups(rows, 9, which);
  }
  if (is_floating(dtype)) gpu.dot(table, rows, list);
}

void expect_all_compile(const Recorder& gpu) {
  for (const cuda::KernelId& kernel : gpu.kernels) {
    EXPECT_THAT(compiler().build(kernel, gpu.limits().architecture).symbol,
                testing::HasSubstr(kernel.name));
  }
}

TEST(CudaCompile, EveryKernelForEveryDType) {
  Recorder gpu;
  for (const DType dtype : kDTypes) use_every_strategy(gpu, dtype, 2);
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
  constexpr cuda::Limits kFuture{990, 200, 200 << 10, 100 << 20};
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
  const cuda::KernelId kernel{"copy_packed", {"u8", "u8", "MatrixWalk"}};
  EXPECT_THAT(compiler().build(kernel, 90, 80).image, testing::HasSubstr("cp.async"));
  EXPECT_THAT(
      compiler().build(kernel, 90, 75).image,
      testing::AllOf(testing::HasSubstr("sm_75"), testing::Not(testing::HasSubstr("cp.async"))));
}

// KernelCaches runs it in processes whose cache is in trouble.
TEST(CudaCompile, AKernelIsMachineCodeForItsGpu) {
  const cuda::Binary binary = compiler().build({"bincount_round", {}}, 90);
  EXPECT_THAT(binary.image,
              testing::AllOf(testing::StartsWith("\177ELF"), testing::HasSubstr(binary.symbol)));
}

TEST(CudaCompile, AKernelComesFromTheDiskTheSecondTime) {
  const cuda::KernelId kernel{"fill_rows", {"u8", 2, "AnyWalk"}};
  const cuda::Binary first = compiler().build(kernel, 80);
  const int64_t compiled = detail::kernels_compiled();
  EXPECT_EQ(compiler().build(kernel, 80).image, first.image);
  EXPECT_EQ(detail::kernels_compiled(), compiled);
  EXPECT_NE(compiler().build(kernel, 90).image, first.image);
}

TEST(CudaCompile, FailuresAreErrors) {
  EXPECT_THROW(compiler().build({"fill_rows", {"u8", 2, "AnyWalk"}}, 52), UnsupportedError);
  EXPECT_THROW(compiler().build({"fill_rows", {"Missing"}}, 90), DeviceError);
}

}  // namespace
}  // namespace strew::test
