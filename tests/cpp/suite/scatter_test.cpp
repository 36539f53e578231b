// What a scatter computes, whatever its strategy.
#include "suite/scatter.h"

namespace strew::test {
namespace {

using enum DType;
using enum Reduce;
using reference::agree;
using reference::is_defined;

// It covers the tests of scatter_strategies_test.cpp too.
STREW_INSTANTIATE(Scatter);

TEST_P(Scatter, ReducesEveryDType) {
  for (const DType dtype : kDTypes) {
    for (const Reduce reduce : {Set, Sum, Prod, Mean, Amin, Amax}) {
      if (!is_defined(reduce, dtype)) continue;
      for (const bool include_self : {true, false}) {
        if (skips_cell(static_cast<int>(dtype) + static_cast<int>(reduce), include_self)) continue;
        check(dtype, {20, 24}, 0, {30, 24}, {30, 24}, {reduce, include_self}, false);
        check(dtype, {5, 50}, 1, {5, 70}, {5, 70}, {reduce, include_self}, false);
        check(dtype, {30, 9}, 1, {30, 6}, {30, 6}, {reduce, include_self}, false);
        check(dtype, {5, 8}, 0, {300, 8}, {300, 1}, {reduce, include_self, true}, false,
              Pattern::Hot);
      }
    }
  }
}

TEST_P(Scatter, MatchesTheReferenceOnRandomLayouts) {
  for (int trial = 0; trial < 500; ++trial) {
    const Shape table = random.shape(random.between(1, 5), 4000);
    const auto dim = static_cast<int>(random.between(0, std::ssize(table) - 1));
    Shape shape = table;
    for (int64_t& extent : shape) extent = random.coin() ? extent : random.between(1, extent);
    shape[dim] = random.between(1, random.coin() ? 30 : 200);
    Shape stored = shape;
    for (int64_t& extent : stored) extent = random.between(0, 2) == 0 ? 1 : extent;
    const ScatterOptions options{random.pick(std::array{Set, Sum, Mean, Amax}), random.coin(),
                                 random.coin()};
    check(random.coin() ? Float32 : BFloat16, table, dim, shape, stored, options, true,
          random.pick(kPatterns));
  }
}

// With up to one entry for two bins, the CPU compares 16-bit floats by their bits.
TEST_P(Scatter, ComparesEveryKindOfShortFloat) {
  for (const DType dtype : {Float16, BFloat16}) {
    const Real tiny = tiniest_of(dtype);
    const std::vector<Real> kinds{-kNan, -kInf, -2, -tiny, -0.0, 0.0, tiny, 2, kInf, kNan};
    const int64_t pairs = std::ssize(kinds) * std::ssize(kinds);
    const Array src = Array::of(dtype, {pairs}, [&](int64_t i) { return kinds[i % kinds.size()]; });
    const Array index = Array::of(Int64, {pairs}, [](int64_t i) { return Real(i); });
    for (const int64_t bins : {2 * pairs - 1, 2 * pairs}) {
      const Array before =
          Array::of(dtype, {bins}, [&](int64_t i) { return kinds[i % pairs / kinds.size()]; });
      for (const Reduce reduce : {Amin, Amax}) {
        const Guarded out = place(before);
        scatter(out, 0, place(index), place(src), {reduce}, stream);
        EXPECT_TRUE(agree(out.read(), reference::scatter(before, 0, index, src, {reduce}), reduce));
      }
    }
  }
}

TEST_P(Scatter, SkipsPaddingEvenIfTheTableIsEmpty) {
  const Guarded index = place(Array::full(Int64, {999}, kPadding));
  EXPECT_FALSE(bad_index_of([&] {
    index_add(poisoned(Float32, {0}), 0, index, poisoned(Float32, {999}), {.skip_padding = true},
              stream);
  }));
}

TEST_P(Scatter, TakesAScalarSource) {
  for (const DType dtype : {UInt8, Int64, Float16, Float32, Complex128}) {
    for (const Reduce reduce : {Set, Sum, Prod}) {
      for (const Shape& table : {Shape{40, 16}, Shape{40, 1}}) {
        const Array before = random.exact_values(dtype, table, reduce);
        const Array index = random.indices(Int64, {60, 1}, 40);
        const Shape shape{60, table[1]};
        const Guarded out = place(before);
        scatter(out, 0, place(index).expand(shape), 2, {reduce, true, random.coin()}, stream);
        const Array twos = Array::full(dtype, shape, 2);
        EXPECT_TRUE(agree(
            out.read(), reference::scatter(before, 0, index.expand(shape), twos, {reduce}), reduce))
            << describe(out);
      }
    }
  }
}

TEST_P(Scatter, IntegersTakeOnlyAnIntegerAlpha) {
  const Guarded out = poisoned(Int32, {2});
  for (const double alpha : {1.5, 2.0}) {
    EXPECT_ERROR(DTypeError, "alpha must be an integer",
                 index_add(out, 0, list(Int64, {1}), list(Int32, {3}), {alpha}, stream));
  }
  EXPECT_TRUE(out.is_untouched());
}

TEST_P(Scatter, AddsScaledSlices) {
  for (const DType dtype : {Bool, Int16, Int64, BFloat16, Float32, Complex64}) {
    for (const int dim : {0, 1, 2}) {
      for (const int alpha : {1, -2, 0}) {
        const Array before = random.exact_values(dtype, {6, 7, 8}, Sum);
        Shape shape = before.shape;
        shape[dim] = 20;
        const Array index = random.indices(Int32, {20}, before.shape[dim]);
        const Array src = Array::of(dtype, shape, [](int64_t i) { return Number(i % 7, i % 3); });
        const Array scaled =
            Array::of(dtype, shape, [&](int64_t i) { return src.values[i] * Real(alpha); });
        const Guarded out = place(before, any_style());
        index_add(out, dim, place(index, any_style()), place(src, any_style()),
                  {alpha, random.coin()}, stream);
        EXPECT_TRUE(agree(
            out.read(),
            reference::scatter(before, dim, reference::spread(index, dim, shape), scaled, {Sum}),
            Sum))
            << describe(out);
      }
    }
  }
}

TEST_P(Scatter, KeepsPyTorchsCorners) {
  for (const DType dtype : kFloats) {
    SCOPED_TRACE(dtype);
    for (const Reduce reduce : {Amax, Amin, Prod}) {
      EXPECT_TRUE(
          identical(reduced(dtype, {1, 1, kNan}, {0, 0, 1, 1, 2}, {kNan, 2, 2, -kNan, 3}, {reduce}),
                    Array::full(dtype, {3}, kNan)));
    }
    EXPECT_TRUE(identical(reduced(dtype, {kNan, 7, 7}, {0, 2, 0}, {-9, -kInf, -4}, {Amax, false}),
                          Array::list(dtype, {-4, 7, -kInf})));
    EXPECT_TRUE(identical(reduced(dtype, {-0.0, -0.0, -0.0}, {0, 1}, {-0.0, 0.0}, {Sum}),
                          Array::list(dtype, {-0.0, 0.0, -0.0})));
    EXPECT_TRUE(
        identical(reduced(dtype, {5}, {0}, {-0.0}, {Sum, false}), Array::list(dtype, {0.0})));
    const Real tiny = tiniest_of(dtype);
    EXPECT_TRUE(identical(reduced(dtype, {tiny, tiny, 0, 0}, {0, 1, 2}, {tiny, 0, tiny}, {Sum}),
                          Array::list(dtype, {2 * tiny, tiny, tiny, 0})));
  }
  EXPECT_TRUE(identical(reduced(Int8, {9, 9}, {0, 0, 1, 1}, {-1, -2, 100, 100}, {Mean, false}),
                        Array::list(Int8, {-2, -28})));
  const std::vector<Number> zeros(70'000, 0);
  EXPECT_TRUE(
      identical(reduced(Float16, {0}, zeros, std::vector<Number>(zeros.size(), 0.5), {Mean, false}),
                Array::list(Float16, {0.5})));
  EXPECT_TRUE(identical(reduced(Bool, {0}, zeros, std::vector<Number>(zeros.size(), 1), {Sum}),
                        Array::list(Bool, {1})));
}

// Enough entries for a GPU to sum in private bins, and to merge the crowds in a subgroup.
TEST_P(Scatter, KeepsSubnormalsAndZerosInLongLists) {
  const Real tiny = tiniest_of(Float32);
  for (const int64_t bins : {8, 30'000}) {
    const Array index = random.indices(Int32, {100'000}, bins, Pattern::Zipf);
    const Array src = Array::of(Float32, index.shape, [&](int64_t i) {
      const auto bin = static_cast<int64_t>(index.values[i].real());
      return std::array{-0.0L, i % 2 == 0 ? 0.0L : -0.0L, 1.0L, i % 64 == 0 ? tiny : 0.0L}[bin % 4];
    });
    const Array before = Array::full(Float32, {bins}, -0.0);
    const Guarded out = place(before);
    scatter(out, 0, place(index), place(src), {Sum}, stream);
    EXPECT_TRUE(identical(out.read(), reference::scatter(before, 0, index, src, {Sum}))) << bins;
  }
}

// No atomic adds these, and a loop of swaps at one address would take hours.
TEST_P(Scatter, SumsAMillionSubnormalsInOnePlace) {
  constexpr int64_t kMillion = 1 << 20;
  const Real tiny = tiniest_of(Float32);
  for (const int64_t bins : {1, 300'000}) {
    const Guarded out = place(Array::full(Float32, {bins}, 0));
    scatter(out, 0, list(Int32, {0}).expand({kMillion}), list(Float32, {tiny}).expand({kMillion}),
            {Sum}, stream);
    EXPECT_EQ(out.read().values[0], Number(kMillion * tiny));
  }
}

TEST_P(Scatter, CarriesCountsPast32Bits) {
  for (const int64_t bins : {5, 30'000}) {
    const Array index = random.indices(Int32, {100'000}, bins, Pattern::Zipf);
    const Array before = Array::full(Int64, {bins}, UINT32_MAX);
    for (const int64_t value : {int64_t{1}, -(int64_t{3} << 30)}) {
      const Guarded out = place(before);
      scatter(out, 0, place(index), value, {Sum}, stream);
      const Array src = Array::full(Int64, index.shape, static_cast<Real>(value));
      EXPECT_TRUE(identical(out.read(), reference::scatter(before, 0, index, src, {Sum}))) << bins;
    }
  }
}

TEST_P(Scatter, Conjugates) {
  const Guarded out = list(Complex64, {{1, 2}, {3, 4}});
  scatter(out.conj(), 0, list(Int64, {1}), list(Complex64, {{0, 1}}), {Sum}, stream);
  scatter(out, 0, list(Int64, {0}), list(Complex64, {{5, 6}}).conj(), {}, stream);
  EXPECT_TRUE(identical(out.read(), Array::list(Complex64, {{5, -6}, {3, 3}})));
}

TEST_P(Scatter, ReportsABadIndexOnEveryRoute) {
  for (const auto& [dtype, deterministic] :
       {std::pair{Float32, false}, {Float32, true}, {Float16, false}}) {
    for (const Reduce reduce : {Set, Sum, Mean}) {
      for (const auto& [bound, entries] : {std::pair<int64_t, int64_t>{0, 1},
                                           {10, 20},
                                           {10, 50},
                                           {10, 5000},
                                           {300'000, 50},
                                           {300'000, 5000}}) {
        Array index = Array::full(Int64, {entries}, 3);
        index.values.back() = static_cast<Real>(bound);
        const Guarded out = place(Array::full(dtype, {bound}, 0));
        const Guarded where = place(index);
        const Guarded src = place(Array::full(dtype, index.shape, 1));
        const auto error = bad_index_of(
            [&] { scatter(out, 0, where, src, {reduce, false, deterministic}, stream); });
        ASSERT_TRUE(error) << describe(out);
        EXPECT_EQ(std::tuple(error->index(), error->position(), error->bound()),
                  std::tuple(bound, index.count() - 1, bound));
        const Array after = out.read();  // Checks the guards, and that the error is raised once.
        if (on_cpu() || bound == 0) continue;
        EXPECT_EQ(after.values[3], cast(reduce == Sum ? entries - 1 : 1, dtype));
      }
    }
  }
}

TEST_P(Scatter, RejectsBadArgumentsBeforeWriting) {
  const Guarded out = poisoned(Complex64, {5, 2});
  const Guarded index = place(Array::full(Int64, {4, 2}, 0));
  const Guarded src = poisoned(Complex64, {4, 2});
  EXPECT_ERROR(ShapeError, "index [4, 2] is larger than src [3, 2]",
               scatter(out, 0, index, src.slice(0, 0, 3), {}, stream));
  EXPECT_ERROR(ShapeError, "larger than out",
               scatter(out.slice(1, 0, 1), 0, index, src, {}, stream));
  EXPECT_ERROR(ShapeError, "with the length of index",
               index_add(out, 0, index.select(0, 0), src, {}, stream));
  EXPECT_ERROR(DTypeError, "one dtype", scatter(out, 0, index, index, {}, stream));
  EXPECT_ERROR(DTypeError, "need a real dtype", scatter(out, 0, index, src, {Amax}, stream));
  EXPECT_ERROR(OverlapError, "out overlaps src", scatter(out, 0, index, out, {}, stream));
  EXPECT_ERROR(ValueError, "without overflow", scatter(out, 0, index, 1e300, {}, stream));
  EXPECT_TRUE(out.is_untouched());
}

}  // namespace
}  // namespace strew::test
