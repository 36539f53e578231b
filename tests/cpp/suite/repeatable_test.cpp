// The same bits from any number of threads, and from the CPU and a GPU.
#include <thread>

#include "support/backend.h"

namespace strew::test {
namespace {

using enum DType;
using enum Reduce;

// Gains threads during a call, as a pool may when another thread resizes it.
class Growing : public Backwards {
 public:
  explicit Growing(int calls) : Backwards(1), calls_(calls) {}
  int concurrency() const override { return calls_-- > 0 ? 1 : 8; }

 private:
  mutable int calls_;
};

// `identical` takes any NaN for any other, so a test of their bits holds its floats as int32.
View as_floats(const View& bits) { return {bits.data(), Float32, bits.layout()}; }

class Repeatable : public testing::Test {
 protected:
  using Job = std::function<Array(const Stream&)>;

  static Guarded place(const Array& array, const Stream& stream) {
    Random same;
    return {array.dtype, array.shape, Style::Dense, same, stream, &array};
  }

  // Scatters along dim 0, by an index of the shape `stored`. Products stay near 1.
  Job scatter_job(DType dtype, const Shape& shape, const Shape& stored, int64_t bins,
                  ScatterOptions options, Pattern pattern) {
    const auto values = [&](const Shape& of) {
      return Array::of(dtype, of, [&](int64_t /*i*/) {
        const Number noise{random.real(-1, 1), random.real(-1, 1)};
        return options.reduce == Prod ? Real{1} + noise / Real{64} : noise;
      });
    };
    options.deterministic = true;
    return [=, before = values({bins, shape[1]}), src = values(shape),
            index = random.indices(Int64, stored, bins, pattern)](const Stream& stream) {
      const Guarded out = place(before, stream);
      scatter(out, 0, place(index, stream).expand(shape), place(src, stream), options, stream);
      return out.read();
    };
  }

  static void check_threads(const Job& job) {
    Backwards one(1);
    const Array alone = job(Stream().with(one));
    for (const int threads : {2, 7, 64}) {
      Backwards executor(threads);
      EXPECT_TRUE(identical(job(Stream().with(executor)), alone)) << threads << " threads";
      EXPECT_GT(executor.tasks, 1);
    }
    for (int calls = 1; calls < 5; ++calls) {
      Growing executor(calls);
      EXPECT_TRUE(identical(job(Stream().with(executor)), alone)) << "grown at call " << calls;
    }
  }

  Random random;
};

TEST_F(Repeatable, ScattersDoNotDependOnTheThreads) {
  for (const ScatterOptions options : {ScatterOptions{Sum}, {Mean, false}, {Prod}, {Set}}) {
    SCOPED_TRACE(static_cast<int>(options.reduce));
    check_threads(scatter_job(Float32, {20'000, 9}, {20'000, 1}, 50, options, Pattern::Hot));
    check_threads(scatter_job(Float32, {5000, 40}, {5000, 40}, 50, options, Pattern::Zipf));
    if (options.reduce == Set) continue;  // A short line is set by one task.
    check_threads(scatter_job(Float32, {140'000, 1}, {140'000, 1}, 50, options, Pattern::Uniform));
  }
}

TEST_F(Repeatable, TheSignOfANaNDoesNotDependOnTheThreads) {
  constexpr int64_t kEntries = 1 << 18;
  constexpr int64_t kBins = 8001;
  const Array index = random.indices(Int32, {kEntries}, kBins);
  const Array nans = Array::of(
      Int32, {kEntries}, [&](int64_t /*i*/) { return random.coin() ? 0x7fc00000 : -0x400000; });
  check_threads([&](const Stream& stream) {
    const Guarded out = place(Array::full(Int32, {kBins}, 0), stream);
    scatter(as_floats(out), 0, place(index, stream), as_floats(place(nans, stream)), {Sum}, stream);
    return out.read();
  });
}

TEST_F(Repeatable, APutOfABatchOfNarrowRowsDoesNotDependOnTheThreads) {
  const auto bits = [&](const Shape& shape) {  // Of NaNs of either sign, and other floats.
    return Array::of(Int32, shape, [&](int64_t /*i*/) {
      return random.one_in(9) ? random.pick(std::array{0x7fc00000, -0x400000})
                              : random.between(0x3f000000, 0x40000000);
    });
  };
  const auto job = [&](const Shape& table, const Shape& values) -> Job {
    return [before = bits(table), src = bits(values),
            index = random.indices(Int32, {values[1]}, table[1])](const Stream& stream) {
      const Guarded out = place(before, stream);
      const Guarded rows = place(index, stream);
      const std::array<std::optional<ConstView>, 2> indices{std::nullopt, rows};
      put(as_floats(out), indices, as_floats(place(src, stream)), {Sum}, stream);
      return out.read();
    };
  };
  check_threads(job({301, 20, 7}, {301, 90, 7}));
  check_threads(job({301, 100}, {301, 390}));
}

// In a short job on a table of up to 512 KiB, the tasks' lanes lie at least 4 KiB apart.
TEST_F(Repeatable, TasksShareOnlyTheWideRowsOfASmallTable) {
  if (suite_threads != nullptr) GTEST_SKIP() << "no job is short to a small CPU";
  for (const auto& [bins, width, entries, tasks] : {std::array<int64_t, 4>{2, 2016, 48, 0},
                                                    {2, 2048, 20, 2},
                                                    {2, 2016, 49, 2},
                                                    {65, 2016, 20, 0},
                                                    {66, 2016, 20, 2}}) {
    Backwards two(2);
    const Stream stream = Stream().with(two);
    const Guarded out = place(Array::full(Float32, {bins, width}, 0), stream);
    const Guarded index = place(Array::full(Int64, {entries, width}, 0), stream);
    two.tasks = 0;
    scatter(out, 0, index, 1, {Sum}, stream);
    EXPECT_EQ(two.tasks, tasks) << bins << " by " << width << ", " << entries << " entries";
    const Array expected =
        Array::of(Float32, {bins, width},
                  [row = width, sum = entries](int64_t i) { return Real(i < row ? sum : 0); });
    EXPECT_TRUE(identical(out.read(), expected));
  }
}

// Tasks take windows of a long line: two or more beyond the last-level cache, and four within it.
TEST_F(Repeatable, WindowsOfALongLineDoNotDependOnTheThreads) {
  const Job job = scatter_job(Float32, {200'000, 1}, {200'000, 1}, 1'100'000, {Sum}, Pattern::Zipf);
  Backwards three(3);
  Backwards four(4);
  EXPECT_TRUE(identical(job(Stream().with(three)), job(Stream().with(four))));
}

// This fails if a call writes back an element that its index does not name.
TEST_F(Repeatable, ThreadsMayAddToDifferentElementsOfOneTable) {
  constexpr int64_t kBins = 1000;
  constexpr int kRounds = 2000;
  for (const int64_t gap : {1, 2}) {
    const Guarded whole = place(Array::full(Float16, {kBins * gap}, 0), {});
    const Tensor table = whole.slice(0, {}, {}, gap);
    const auto every_other = [&](int first) {
      return place(Array::of(Int64, {kBins / 2}, [&](int64_t i) { return Real(2 * i + first); }),
                   {});
    };
    const auto add_at = [&](const Guarded& index) {
      for (int round = 0; round < kRounds; ++round) scatter(table, 0, index, 1, {Sum});
    };
    const std::array indices{every_other(0), every_other(1)};
    std::thread other(add_at, std::cref(indices[0]));
    add_at(indices[1]);
    other.join();
    EXPECT_TRUE(identical(values_of(table, {}), Array::full(Float16, {kBins}, kRounds)));
  }
}

TEST_F(Repeatable, SoftmaxDoesNotDependOnTheThreads) {
  for (const auto& [shape, dim] : {std::pair{Shape{200'000}, 0},
                                   {{5000, 20}, 0},
                                   {{300, 300}, 0},
                                   {{999, 37}, 0},
                                   {{9001, 9}, 1}}) {
    check_threads([along = dim, values = random.values(Float32, shape)](const Stream& stream) {
      const Guarded x = place(values, stream);
      const Guarded y = place(values, stream);
      softmax(y, x, along, stream);
      softmax_backward(x, x, y, along, stream);
      return x.read();
    });
  }
}

TEST_F(Repeatable, TheBitsOfASoftmaxsNaNDoNotDependOnTheThreads) {
  constexpr int64_t kSide = 256;
  const Array values = Array::of(Float32, {kSide, kSide}, [](int64_t i) -> Real {
    if (i / kSide == 5) return kInf;
    return i < kSide ? kNan : 0;
  });
  check_threads([&](const Stream& stream) {
    const Guarded x = place(values, stream);
    softmax(x, x, 0, stream);
    x.read();  // Checks the guards.
    return values_of(View(x.data(), Int32, x.layout()), stream);
  });
}

TEST_F(Repeatable, TheWinnersOfAGroupThatAllThreadsShareAreTheFirstOfEquals) {
  constexpr int64_t kEntries = 50'000;
  const Shape shape{2, kEntries, 3};
  const Array src = random.indices(Float32, shape, 5000);
  Array first = Array::full(Int64, shape, -1);
  for (int64_t lane = 0; lane < 6; ++lane) {
    const int64_t start = lane / 3 * kEntries * 3 + lane % 3;
    const auto value = [&](int64_t row) { return src.values[start + row * 3].real(); };
    int64_t best = 0;
    for (int64_t row = 0; row < kEntries; ++row) best = value(row) > value(best) ? row : best;
    first.values[start] = best;
  }
  Backwards executor(7);
  const Stream stream = Stream().with(executor);
  // The other groups are empty, so a block takes both rows of the batch.
  const Guarded index = place(Array::full(Int64, {kEntries}, 0), stream);
  const Guarded winners = place(Array::full(Int64, shape, -1), stream);
  reduce_groups(place(Array::full(Float32, shape, 0), stream), 1,
                Grouping::of_index(index, kEntries), place(src, stream),
                {.reduce = Amax, .winners = winners}, stream);
  EXPECT_TRUE(identical(winners.read(), first));
}

TEST_F(Repeatable, ScratchForManyThreadsStaysWithinItsBound) {
  constexpr int64_t kEntries = 1 << 20;
  Backwards executor(64);
  const Stream stream = Stream().with(executor);
  const Tensor index = Tensor::allocate({kEntries, 1}, Int32, Device::cpu());
  zero(index, stream);
  for (const Shape& table :
       {Shape{kEntries / 16, 1}, {kEntries / 16, 4}, {8 * kEntries, 1}, {9, 8}}) {
    const Tensor out = Tensor::allocate(table, Float32, Device::cpu());
    zero(out, stream);
    for (const Reduce reduce : {Mean, Amax}) {
      Lender lender(SIZE_MAX);
      scatter(out, 0, index.expand({kEntries, table[1]}), 1, {reduce, false}, stream.with(lender));
      EXPECT_LE(lender.largest, 32 * kEntries + (16 << 20));
    }
  }
}

TEST_F(Repeatable, SmallCallsStayOnTheCallingThread) {
  if (suite_threads != nullptr) GTEST_SKIP() << "no call is small to a small CPU";
  Backwards executor(64);
  const Stream stream = Stream().with(executor);
  const Guarded x = place(random.values(Float32, {64, 64}), stream);
  const Guarded y = place(random.values(Float32, {64, 64}), stream);
  const Guarded index = place(random.indices(Int64, {64}, 64), stream);
  copy(y, x.permute({1, 0}), stream);
  index_select(y, x, 0, index, {}, stream);
  index_add(y, 0, index, x, {}, stream);
  softmax(y, x, 0, stream);
  bincount(index, 0, {}, stream);
  EXPECT_EQ(executor.tasks, 0);
}

class AsOnTheCpu : public Repeatable, public testing::WithParamInterface<Device> {
 protected:
  void SetUp() override {
    const detail::BackendStatus status = detail::status_of(GetParam().kind);
    if (!status.available) GTEST_SKIP() << status.detail;
    gpu = Stream::create(GetParam());
  }

  // Floats with any digits, whose exponents are as often near the ends of the range as not.
  Array extremes(DType dtype, const Shape& shape) {
    constexpr std::array kFloat32{-150, -128, -110, -96, -70, -2, 60, 124};
    constexpr std::array kFloat64{-1075, -1024, -990, -960, -530, -2, 500, 1020};
    return Array::of(dtype, shape, [&](int64_t /*i*/) {
      const int64_t exponent = random.pick(dtype == Float32 ? kFloat32 : kFloat64);
      const Real x = std::ldexp(random.real(-1, 1), exponent + random.between(0, 4));
      return random.between(0, 99) > 0 ? x : random.pick(std::array{0.0L, -0.0L, kInf, kNan});
    });
  }

  Stream gpu;
};

STREW_INSTANTIATE_ON(AsOnTheCpu, Device::cuda(), Device::vulkan());

TEST_P(AsOnTheCpu, SubnormalsOverflowsAndQuotientsHaveTheSameBits) {
  for (const DType dtype : {Float32, Float64}) {
    const Array before = extremes(dtype, {20'000, 4});
    const Array src = extremes(dtype, {40'000, 4});
    const Array index = random.indices(Int32, {40'000, 1}, 20'000);
    for (const Reduce reduce : {Sum, Prod, Mean}) {
      const Job job = [&](const Stream& stream) {
        const Guarded out = place(before, stream);
        scatter(out, 0, place(index, stream).expand(src.shape), place(src, stream),
                {reduce, true, true}, stream);
        return out.read();
      };
      EXPECT_TRUE(identical(job(gpu), job({}))) << dtype << ", " << static_cast<int>(reduce);
    }
  }
}

// A product with the reciprocal of 49, or of 98, 103 or 107, is not 1.
TEST_P(AsOnTheCpu, TheMeanOfOnesIsOne) {
  Array index = Array::list(Int32, {});
  for (int count = 1; count <= 300; ++count)
    index.values.insert(index.values.end(), count, count - 1);
  index.shape = {index.count()};
  for (const DType dtype : {Float32, Float64}) {
    const Guarded out = place(Array::full(dtype, {300}, 0), gpu);
    scatter(out, 0, place(index, gpu), 1, {Mean, false}, gpu);
    EXPECT_TRUE(identical(out.read(), Array::full(dtype, {300}, 1))) << dtype;
  }
}

TEST_P(AsOnTheCpu, AnyBitsConvertAlike) {
  const Array every_16 = Array::of(Int16, {1 << 16}, [](int64_t i) { return Real(i); });
  // The last 12 bits of half of these are zero, which makes ties.
  const Array any_32 = Array::of(Int32, {1 << 16}, [&](int64_t i) {
    return Real(random.between(0, UINT32_MAX) & (i % 2 == 0 ? -1 : -4096));
  });
  const Array any_64 = Array::of(Int64, {1 << 16}, [&](int64_t /*i*/) {
    return Real(random.between(0, 1) << 63 | random.between(860L << 52, 1160L << 52));
  });
  for (const auto& source : {std::pair{Float16, &every_16},
                             {BFloat16, &every_16},
                             {Float32, &any_32},
                             {Int32, &any_32},
                             {Float64, &any_64},
                             {Int64, &any_64}}) {
    for (const DType to : {Bool, UInt8, Int16, Int64, Float16, BFloat16, Float32, Float64}) {
      const Job job = [&](const Stream& stream) {
        const Guarded bits = place(*source.second, stream);
        const Guarded out = place(Array::full(to, {1 << 16}, 1), stream);
        copy(out, View(bits.data(), source.first, bits, bits.device()), stream);
        return out.read();
      };
      EXPECT_TRUE(identical(job(gpu), job({}))) << source.first << " to " << to;
    }
  }
}

TEST_P(AsOnTheCpu, RowsReduceToTheSameBits) {
  for (const DType dtype : {Float16, BFloat16, Float32, Float64, Complex64, Complex128}) {
    for (const Reduce reduce : {Sum, Mean, Prod}) {
      for (const auto& [entries, width] : {std::pair<int64_t, int64_t>{30'000, 3}, {2000, 40}}) {
        const Job job = scatter_job(dtype, {entries, width}, {entries, 1}, 300,
                                    {reduce, random.coin()}, random.pick(kPatterns));
        EXPECT_TRUE(identical(job({}), job(gpu)))
            << dtype << ", reduction " << static_cast<int>(reduce) << ", width " << width;
      }
    }
  }
}

}  // namespace
}  // namespace strew::test
