// What every operator promises about memory, threads and size.
#include <sys/wait.h>
#include <unistd.h>

#include "support/backend.h"
#include "support/flags.h"
#include "support/heap.h"
#include "support/reference.h"

namespace strew::test {
namespace {

using enum DType;
using Contracts = OnEachBackend;
STREW_INSTANTIATE(Contracts);

TEST_P(Contracts, ScratchFollowsTheEntriesAndNotTheTable) {
  const Tensor table = Tensor::allocate({1'000'000, 8}, Float16, GetParam());
  zero(table, stream);
  Lender lender(SIZE_MAX);
  // The CPU has room for fewer on its stack, and CUDA on chip.
  const int64_t rows = on_cpu() ? 1000 : 20'000;
  scatter(table, 0, place(random.indices(Int64, {rows, 1}, 1'000'000)).expand({rows, 8}),
          place(Array::full(Float16, {rows, 8}, 1)), {Reduce::Mean}, stream.with(lender));
  EXPECT_THAT(lender.largest, testing::AllOf(testing::Gt(0), testing::Lt(64 * rows)));
  EXPECT_EQ(lender.outstanding, 0);
}

TEST_P(Contracts, RunningOutOfMemoryHarmsNothing) {
  EXPECT_ERROR(MemoryError, "out of memory",
               Tensor::allocate({int64_t{1} << 48}, UInt8, GetParam()));
  // Its bins are too many for the CPU's stack, and its entries for one launch on a GPU.
  const int64_t entries = on_cpu() ? 255 : 20'000;
  Array table = Array::full(Float16, {1000}, 2);
  const Guarded out = place(table);
  const Guarded index = place(Array::full(Int64, {entries}, 1));
  const Guarded other = place(Array::full(Float16, table.shape, 7));
  Lender no_scratch(0);
  EXPECT_ERROR(
      MemoryError, "out of memory",
      detail::scatter({.out = out, .start = &other, .index = index, .options = {Reduce::Mean}},
                      stream.with(no_scratch)));
  EXPECT_ERROR(MemoryError, "out of memory",
               scatter(out, 0, index, 3, {Reduce::Mean}, stream.with(no_scratch)));
  EXPECT_TRUE(out.is_untouched());
  scatter(out, 0, index, 3, {Reduce::Mean}, stream);
  table.values[1] = 3 - 1.0 / static_cast<double>(entries + 1);
  EXPECT_TRUE(identical(out.read(), table.to(Float16)));
}

TEST_P(Contracts, ABincountWithoutScratchLeavesItsOutputAlone) {
  if (on_cpu()) GTEST_SKIP() << "the CPU sums so few weights without scratch";
  const Guarded out = poisoned(Float32, {2});
  Lender no_scratch(0);
  EXPECT_ERROR(MemoryError, "out of memory",
               bincount(out, list(Int64, {1}).expand({5000}),
                        {list(Float32, {1}).expand({5000}), true}, stream.with(no_scratch)));
  EXPECT_TRUE(out.is_untouched());
}

// A GPU holds each of these lines on chip.
TEST_P(Contracts, ThePositionOfABadIndexCountsEarlierLines) {
  const Shape shape{128, 2051};
  const int64_t position = 33 * shape[1] + 41;
  Array index = random.indices(Int32, shape, shape[1]);
  index.values[position] = -7;
  const Guarded wrong = place(index, Style::Padded);
  const Guarded x = place(random.values(Float32, shape));
  const Guarded out = poisoned(Float32, shape);
  for (const auto& error : {bad_index_of([&] { gather(out, x, 1, wrong, {}, stream); }),
                            bad_index_of([&] { scatter(out, 1, wrong, x, {}, stream); })}) {
    ASSERT_TRUE(error);
    EXPECT_EQ(std::tuple(error->index(), error->position()), std::tuple(-7, position));
  }
}

TEST_P(Contracts, EmptyTensorsNeedNoMemory) {
  const View nothing(nullptr, Float32, Layout({0, 3}), GetParam());
  const View no_index(nullptr, Int64, Layout({0, 3}), GetParam());
  const Guarded table = poisoned(Float32, {2, 3});
  copy(nothing, table.select(0, 0), stream);
  fill(nothing, 1, stream);
  softmax(nothing, nothing, 0, stream);
  gather(nothing, table, 0, no_index, {}, stream);
  scatter(table, 0, no_index, nothing, {Reduce::Amax, false}, stream);
  EXPECT_TRUE(table.is_untouched());
}

// `wanted` bytes, or as many as let one allocation hold two such steps and `rest`.
int64_t far_step(int64_t wanted, int64_t rest, Device device) {
  if (device.kind != DeviceKind::Vulkan) return wanted;
  return std::min(wanted, (vulkan::memory_stats(device).largest_allocation - rest) / 2);
}

TEST_P(Contracts, OffsetsPast32BitsWork) {
  const int64_t step = far_step((int64_t{1} << 31) + 64, 40, GetParam());
  const Tensor pool = Tensor::allocate({2 * step + 40}, UInt8, GetParam());
  const Tensor far = pool.as_strided({3, 40}, {step, 1});
  const Array values = random.values(UInt8, {3, 40});
  const Array index = Array::list(Int32, {2, 0, 1});
  const Guarded out = poisoned(UInt8, {3, 40});

  copy(far, place(values, Style::Transposed), stream);
  index_select(out, far, 0, place(index), {}, stream);
  EXPECT_TRUE(identical(out.read(),
                        reference::gather(values, 0, reference::spread(index, 0, values.shape))));
  fill(far, 0, stream);
  index_add(far, 0, place(index), out, {}, stream);
  copy(out, far, stream);
  EXPECT_TRUE(identical(out.read(), values));

  const Tensor line = pool.slice(0, 0, 2 * step + 1);
  const Guarded ends = poisoned(UInt8, {3});
  scatter(line, 0, list(Int64, {Real(2 * step), 0, Real(step), Real(2 * step)}),
          list(UInt8, {1, 2, 3, 4}), {.deterministic = true}, stream);
  copy(ends, far.select(1, 0), stream);
  EXPECT_TRUE(identical(ends.read(), Array::list(UInt8, {2, 3, 4})));

  const View halves(pool.data(), Float16, Layout({2, 4}, {step, 1}), GetParam());
  const Guarded quarters = poisoned(Float16, {2, 4});
  fill(halves, 3, stream);
  softmax(halves, halves, 1, stream);
  copy(quarters, halves, stream);
  EXPECT_TRUE(identical(quarters.read(), Array::full(Float16, {2, 4}, 0.25)));
}

TEST_P(Contracts, ATileMaySpanMoreThan32BitsOfOffsets) {
  const int64_t step = far_step((int64_t{1} << 31) + 7, 100'001, GetParam());
  const Array values = random.values(UInt8, {3, 100'001});
  const Tensor far =
      Tensor::allocate({2 * step + 100'001}, UInt8, GetParam()).as_strided(values.shape, {step, 1});
  // Whole words reach into the gaps, where a checker of uninitialised memory would object.
  fill(far.as_strided({2, 2, 16}, {step, step - 100'001 - 16, 1}, 100'001), 0, stream);
  const Guarded out = poisoned(UInt8, values.shape, Style::Transposed);
  copy(far, place(values, Style::Transposed), stream);
  copy(out, far, stream);
  EXPECT_TRUE(identical(out.read(), values));
}

// Kernels read whole words. With no margin, a memory checker sees one that passes the end.
TEST_P(Contracts, AnInputMayEndItsAllocationInsideAWord) {
  const Shape shape{513, 515};
  const Tensor x = Tensor::allocate(shape, Float16, GetParam());
  const Array values = random.values(Float16, shape);
  copy(x, place(values), stream);
  const Guarded turned = poisoned(Float16, shape, Style::Transposed);
  copy(turned, x, stream);
  EXPECT_TRUE(identical(turned.read(), values));

  const Guarded out = poisoned(Float16, shape);
  for (const int dim : {0, 1}) {
    const Array index =
        Array::of(Int32, {shape[dim]}, [](int64_t i) { return static_cast<Real>(i); });
    fill(out, 0, stream);
    index_select(out, x, dim, place(index), {}, stream);
    EXPECT_TRUE(identical(out.read(), values));
  }
  fill(x, 1, stream);
  softmax(out, x, 1, stream);
  EXPECT_TRUE(identical(out.read(), Array::full(Float16, shape, 1.0L / 515)));
}

TEST_P(Contracts, AWarmCallOnAGpuTakesNothingFromTheHeap) {
  if (on_cpu()) GTEST_SKIP() << "the CPU takes its scratch and its tasks from it";
  if (validates) GTEST_SKIP() << "the validation layer takes from it";
  const Guarded x = poisoned(Float32, {20, 20'000}, Style::Padded);
  const Guarded turned = poisoned(Float32, {20, 20'000}, Style::Transposed);
  const Guarded index = place(Array::full(Int64, {20}, 3));
  const auto allocations_in_calls = [&] {
    const int64_t before = heap_allocations();
    fill(x, 1, stream);
    copy(turned, x, stream);
    index_select(x, turned, 0, index, {}, stream);
    softmax(x, x, 1, stream);
    return heap_allocations() - before;
  };
  allocations_in_calls();
  EXPECT_EQ(allocations_in_calls(), 0);
  EXPECT_GT(heap_allocations(), 0);
}

TEST_P(Contracts, AForkedChildHasTheCpuAndIsToldAboutTheGpu) {
  const Guarded x = poisoned(Float32, {1 << 20});
  fill(x, 1, stream);
  stream.synchronize();
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    try {
      fill(x, 2, stream);
      _exit(on_cpu() && static_cast<float*>(x.data())[x.count() - 1] == 2 ? 0 : 1);
    } catch (const DeviceError& error) {
      _exit(!on_cpu() && std::string(error.what()).find("spawn") != std::string::npos ? 0 : 1);
    }
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Devices, TheCpuIsFirstAndAnAbsentGpuIsAnError) {
  EXPECT_EQ(devices().front(), Device::cpu());
  EXPECT_THROW(Tensor::allocate({1}, Float32, Device::cuda(63)), DeviceError);
  EXPECT_THROW(Tensor::allocate({1}, Float32, Device::vulkan(63)), DeviceError);
}

}  // namespace
}  // namespace strew::test
