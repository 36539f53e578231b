#include <numeric>

#include "support/backend.h"
#include "support/reference.h"

namespace strew::test {
namespace {

using enum DType;
using Gather = OnEachBackend;
STREW_INSTANTIATE(Gather);

TEST_P(Gather, MatchesTheReferenceOnRandomLayouts) {
  for (int trial = 0; trial < 300; ++trial) {
    const Array x = random.values(random.pick(kWidths), random.shape(random.between(1, 7), 5000));
    const auto dim = static_cast<int>(random.between(0, std::ssize(x.shape) - 1));
    Shape shape = x.shape;
    for (int64_t& extent : shape) extent = random.coin() ? extent : random.between(1, extent);
    shape[dim] = random.between(1, 20);
    Shape stored = shape;
    for (int64_t& extent : stored) extent = random.between(0, 3) == 0 ? 1 : extent;
    const Array index = random.indices(random.coin() ? Int32 : Int64, stored, x.shape[dim]);

    const Guarded table = place(x, any_style());
    const Guarded out = poisoned(x.dtype, shape, any_style());
    SCOPED_TRACE(describe(table) + " along " + std::to_string(dim) + " to " + describe(out));
    gather(out, table, dim, place(index, any_style()).expand(shape), {}, stream);
    EXPECT_TRUE(identical(out.read(), reference::gather(x, dim, index.expand(shape))));
  }
}

TEST_P(Gather, SelectsSlicesOfEveryWidth) {
  for (const DType dtype : kWidths) {
    for (const int64_t width : {1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 99, 100, 2000}) {
      for (const int dim : {0, 1}) {
        const Array x = random.values(dtype, {37, width});
        const Array index = random.indices(Int64, {dim == 0 ? 120 : 2 * width}, x.shape[dim]);
        Shape shape = x.shape;
        shape[dim] = index.count();
        const Guarded out = poisoned(dtype, shape, random.coin() ? Style::Dense : Style::Offset);
        SCOPED_TRACE(describe(out));
        index_select(out, place(x, random.coin() ? Style::Dense : any_style()), dim,
                     place(index, any_style()), {}, stream);
        EXPECT_TRUE(
            identical(out.read(), reference::gather(x, dim, reference::spread(index, dim, shape))));
      }
    }
  }
}

// Around where the CPU copies one slice, takes stretches of a long axis, and packs the table first.
TEST_P(Gather, SelectsFromShortAxesAndPermutedTables) {
  struct Job {
    Shape table;
    int dim;
    int64_t entries;
  };
  for (const auto& [table, dim, entries] : std::vector<Job>{{{15, 3, 3}, 1, 1},
                                                            {{15, 3, 3}, 1, 2},
                                                            {{16, 3, 3}, 1, 15},
                                                            {{1500, 3, 3}, 1, 2},
                                                            {{700, 3, 2, 5}, 3, 6},
                                                            {{40, 15}, 0, 80},
                                                            {{40, 16}, 0, 39},
                                                            {{40, 16}, 0, 40},
                                                            {{7, 20, 3, 8}, 1, 45},
                                                            {{15, 50}, 1, 50},
                                                            {{16, 50}, 1, 50},
                                                            {{50, 15}, 1, 16},
                                                            {{50, 16}, 1, 16},
                                                            {{3, 700, 520}, 1, 700}}) {
    const Array x = random.values(Float32, table);
    const Array index = random.indices(Int64, {entries}, table[dim]);
    Shape shape = table;
    shape[dim] = entries;
    const Array expected = reference::gather(x, dim, reference::spread(index, dim, shape));
    for (const Style style : {Style::Dense, Style::Transposed, Style::Scrambled}) {
      const Guarded source = place(x, style);
      const Guarded out = poisoned(Float32, shape);
      index_select(out, source, dim, place(index), {}, stream);
      EXPECT_TRUE(identical(out.read(), expected)) << describe(source);
    }
  }
}

TEST_P(Gather, NeedsNoScratchForAPermutedTable) {
  const Array x = random.values(Float32, {300, 40});
  const Array index = random.indices(Int64, {300}, 300);
  const Guarded out = poisoned(Float32, x.shape);
  Lender no_scratch(0);
  index_select(out, place(x, Style::Transposed), 0, place(index), {}, stream.with(no_scratch));
  EXPECT_TRUE(identical(out.read(), reference::gather(x, 0, reference::spread(index, 0, x.shape))));
}

TEST_P(Gather, NamesThePositionOfABadIndexInAnyStretch) {
  const Shape shape{1500, 3, 2};
  for (const int64_t position : {0, 4001, 8999}) {
    Array index = random.indices(Int64, shape, 2);
    index.values[position] = 2;
    const Guarded x = place(random.values(Float32, shape), Style::Transposed);
    const Guarded out = poisoned(Float32, shape);
    const auto error = bad_index_of([&] { gather(out, x, 2, place(index), {}, stream); });
    EXPECT_EQ(error ? error->position() : -1, position);
  }
}

TEST_P(Gather, ReadsLongLinesAlongTheLastDimension) {
  // Lanes, the length of a line, and its entries.
  for (const Shape& job : {Shape{70, 511, 300},
                           {70, 512, 300},
                           {99, 3001, 2999},
                           {2, 777, 150'001},
                           {67, 2047, 512},
                           {67, 2048, 511},
                           {67, 2048, 512},
                           {67, 9001, 17'000}}) {
    for (const DType dtype : kWidths) {
      const Array x = random.values(dtype, {job[0], job[1]});
      const Array index = random.indices(random.coin() ? Int32 : Int64, {job[0], job[2]}, job[1]);
      const Guarded out = poisoned(dtype, index.shape, Style::Padded);
      gather(out, place(x, Style::Offset), 1, place(index), {}, stream);
      EXPECT_TRUE(identical(out.read(), reference::gather(x, 1, index))) << describe(out);
    }
  }
}

TEST_P(Gather, SelectsTheRowsOfALargeTableManyTimes) {
  // Too large for the reference, so each row's elements count up from a number of its own.
  constexpr int64_t kRows = 12'000;
  constexpr int64_t kWidth = 601;
  std::vector<int32_t> numbers(2 * kRows * kWidth);
  std::iota(numbers.begin(), numbers.end(), 0);
  const View host(numbers.data(), Int32, Layout({2 * kRows, kWidth}));
  const Tensor both = Tensor::allocate({4 * kRows, kWidth}, Int32, GetParam());
  const Tensor out = both.slice(0, 2 * kRows, {});
  copy(both.slice(0, 0, 2 * kRows), host, stream);
  fill(out, -1, stream);
  Array index = random.indices(Int64, {2 * kRows}, kRows);
  index_select(out, both.slice(0, 0, kRows), 0, place(index), {}, stream);
  copy(host, out, stream);
  for (int64_t i = 0; i < std::ssize(numbers); ++i) {
    const auto row = static_cast<int64_t>(index.values[i / kWidth].real());
    ASSERT_EQ(numbers[i], row * kWidth + i % kWidth) << i;
  }

  index.values[kRows + 1] = kRows;
  const Guarded wrong = place(index);
  const auto error =
      bad_index_of([&] { index_select(out, both.slice(0, 0, kRows), 0, wrong, {}, stream); });
  ASSERT_TRUE(error);
  EXPECT_EQ(std::tuple(error->index(), error->position()), std::tuple(kRows, kRows + 1));
}

TEST_P(Gather, Conjugates) {
  const Guarded out = poisoned(Complex64, {2});
  gather(out, list(Complex64, {{1, 2}, {3, 4}}).conj(), 0, list(Int64, {1, 0}), {}, stream);
  EXPECT_TRUE(identical(out.read(), Array::list(Complex64, {{3, -4}, {1, -2}})));
}

TEST_P(Gather, TreatsRank0AsOneElement) {
  const Guarded out = poisoned(Float32, {2});
  gather(out, place(Array::full(Float32, {}, 6)), -1, list(Int64, {0, 0}), {}, stream);
  EXPECT_TRUE(identical(out.read(), Array::list(Float32, {6, 6})));
}

TEST_P(Gather, ReportsABadIndexAndCarriesOn) {
  const Array x = random.values(Float32, {4, 5});
  for (const int64_t bad : {int64_t{-1}, int64_t{5}, (int64_t{1} << 32) + 1, INT64_MIN}) {
    Array index = Array::full(Int64, {4, 3}, 2);
    const Array expected = reference::gather(x, 1, index);
    const Guarded good = place(index);
    index.values[7] = static_cast<Real>(bad);
    const Guarded table = place(x);
    const Guarded wrong = place(index, Style::Transposed);
    const Guarded out = poisoned(Float32, index.shape);

    const auto error = bad_index_of([&] { gather(out, table, 1, wrong, {}, stream); });
    ASSERT_TRUE(error);
    EXPECT_EQ(
        std::tuple(error->op(), error->dim(), error->index(), error->position(), error->bound()),
        std::tuple("gather", 1, bad, 7, 5));
    if (!on_cpu()) {
      EXPECT_EQ(out.read().values[7], Number{0});
    }
    gather(out, table, 1, good, {}, stream);
    EXPECT_TRUE(identical(out.read(), expected));
  }
}

TEST_P(Gather, SkipsABadIndexInOddRowsAndInLongLines) {
  for (const int dim : {0, 1}) {
    const Array x = random.values(UInt8, {70, 515});
    for (const int64_t bad : {int64_t{-1}, x.shape[dim], (int64_t{1} << 32) + 1}) {
      Array index = random.indices(Int64, {x.shape[dim]}, x.shape[dim]);
      Array expected = reference::gather(x, dim, reference::spread(index, dim, x.shape));
      for_each_element(x.shape, [&](const Shape& at, int64_t i) {
        if (at[dim] == 41) expected.values[i] = 0;
      });
      index.values[41] = static_cast<Real>(bad);
      const Guarded table = place(x);
      const Guarded wrong = place(index);
      const Guarded out = poisoned(UInt8, x.shape);

      const auto error = bad_index_of([&] { index_select(out, table, dim, wrong, {}, stream); });
      ASSERT_TRUE(error);
      EXPECT_EQ(std::tuple(error->index(), error->position()), std::tuple(bad, 41));
      EXPECT_TRUE(on_cpu() || identical(out.read(), expected));
    }
  }
}

TEST_P(Gather, FindsNothingInAnEmptyInput) {
  const Guarded out = poisoned(Float32, {1});
  const Guarded x = poisoned(Float32, {0});
  const Guarded index = list(Int64, {0});
  EXPECT_TRUE(bad_index_of([&] { gather(out, x, 0, index, {}, stream); }));
}

TEST_P(Gather, RejectsBadArgumentsBeforeWriting) {
  const Guarded x = poisoned(Float32, {4, 7});
  const Guarded index = place(Array::full(Int64, {4, 9}, 0));
  const Guarded out = poisoned(Float32, {4, 9});
  EXPECT_ERROR(ShapeError, "index [4, 9] is larger than x [4, 7] in dimension 1",
               gather(out, x, 0, index, {}, stream));
  EXPECT_ERROR(ShapeError, "dim 2 is out of range", gather(out, x, 2, index, {}, stream));
  EXPECT_ERROR(ShapeError, "one rank", gather(out, x.select(0, 0), 0, index, {}, stream));
  EXPECT_ERROR(ShapeError, "one shape", gather(out.slice(0, 0, 2), x, 1, index, {}, stream));
  EXPECT_ERROR(ShapeError, "rank must be 0 or 1", index_select(out, x, 1, index, {}, stream));
  EXPECT_ERROR(DTypeError, "int32 or int64",
               gather(out, x, 1, poisoned(Int16, {4, 9}), {}, stream));
  EXPECT_ERROR(DTypeError, "one dtype", gather(out, index, 1, index, {}, stream));
  EXPECT_ERROR(OverlapError, "out overlaps x", gather(out, out, 1, index, {}, stream));
  EXPECT_TRUE(out.is_untouched());
}

}  // namespace
}  // namespace strew::test
