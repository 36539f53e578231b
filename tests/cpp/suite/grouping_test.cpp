#include "support/backend.h"
#include "support/reference.h"

namespace strew::test {
namespace {

using enum DType;
using enum Reduce;
using reference::agree;
using reference::spread;

using Groups = OnEachBackend;
STREW_INSTANTIATE(Groups);

Array reduced(const Array& before, int dim, const Array& index, const Array& src,
              ScatterOptions options) {
  return reference::scatter(before, dim, spread(index, dim, src.shape), src, options);
}

TEST_P(Groups, OneGroupingServesEveryReductionAndDType) {
  const Array index = random.indices(Int32, {400}, 30, Pattern::Zipf);
  const Grouping grouping = Grouping::of_index(place(index), 30, {}, stream);
  EXPECT_EQ(std::tuple(grouping.size(), grouping.entries(), grouping.device()),
            std::tuple(30, 400, GetParam()));
  for (const DType dtype : kDTypes) {
    for (const Reduce reduce : {Set, Sum, Prod, Mean, Amin, Amax}) {
      if (!reference::is_defined(reduce, dtype) || skips_cell(dtype, reduce)) continue;
      const bool include_self = random.coin();
      const Array before = random.exact_values(dtype, {30, 8}, reduce);
      const Array src = random.exact_values(dtype, {400, 8}, reduce);
      const Guarded out = place(before);
      reduce_groups(out, 0, grouping, place(src), {reduce, include_self}, stream);
      EXPECT_TRUE(agree(out.read(), reduced(before, 0, index, src, {reduce, include_self}), reduce))
          << dtype << ", reduction " << static_cast<int>(reduce);
    }
  }
}

TEST_P(Groups, SortsAnyNumberOfEntriesIntoAnyNumberOfGroups) {
  for (const int64_t entries : {1, 256, 257, 4096, 4097, 50'000}) {
    for (const int64_t size : {1, 255, 256, 65'535, 65'536}) {  // Each bound needs another pass.
      const Array index = random.indices(Int64, {entries}, size, random.pick(kPatterns));
      const Array src = Array::of(Int32, {entries}, [](int64_t i) { return Real(i); });
      const Array before = Array::full(Int32, {size}, -1);
      const Grouping grouping = Grouping::of_index(place(index, any_style()), size, {}, stream);
      for (const Reduce reduce : {Set, Sum}) {
        const Guarded out = place(before);
        reduce_groups(out, 0, grouping, place(src), {reduce}, stream);
        EXPECT_TRUE(identical(out.read(), reduced(before, 0, index, src, {reduce})))
            << entries << " into " << size;
      }
    }
  }
}

TEST_P(Groups, NoticesOneEntryOutOfOrder) {
  for (const int64_t size : {200, 20'000}) {
    for (const int64_t position : {0, 1, 4095, 4096, 8192, 9999}) {
      Array index =
          Array::of(Int32, {10'000}, [&](int64_t i) { return std::floor(1 + Real(i) / 60); });
      if (position > 0) index.values[position] = index.values[position - 1] - Real{1};
      const Array before = Array::full(Int32, {size}, 0);
      const Array src = random.values(Int32, index.shape);
      const Guarded out = place(before);
      reduce_groups(out, 0, Grouping::of_index(place(index), size, {}, stream), place(src),
                    {.include_self = false}, stream);
      EXPECT_TRUE(identical(out.read(), reduced(before, 0, index, src, {Sum}))) << position;
    }
  }
}

TEST_P(Groups, ReadsWeightedRowsThroughASecondIndex) {
  for (int trial = 0; trial < 60; ++trial) {
    const DType dtype = random.pick(std::array{Float32, BFloat16, Int64});
    const Reduce reduce = random.pick(std::array{Sum, Mean, Amax});
    const Array before = random.exact_values(dtype, random.shape(random.between(1, 3), 600), Sum);
    const auto dim = static_cast<int>(random.between(0, std::ssize(before.shape) - 1));
    Shape shape = before.shape;
    shape[dim] = 17;
    const Array table = random.indices(dtype, shape, 9);
    shape[dim] = random.between(1, 300);
    const Array rows = random.indices(random.coin() ? Int32 : Int64, {shape[dim]}, 17);
    Shape lanes = shape;
    for (int d = 0; d < std::ssize(lanes); ++d) lanes[d] = d == dim || random.coin() ? lanes[d] : 1;
    const Array weights = random.indices(dtype, trial % 2 == 0 ? rows.shape : lanes, 4);
    const Array index =
        random.indices(Int64, rows.shape, before.shape[dim], random.pick(kPatterns));

    Array src = reference::gather(table, dim, spread(rows, dim, shape));
    const bool weighs = trial % 2 == 1 || random.coin();
    const Array factors = trial % 2 == 0 ? spread(weights, dim, shape) : weights.expand(shape);
    for (int64_t i = 0; weighs && i < src.count(); ++i) src.values[i] *= factors.values[i];

    const Guarded out = place(before, any_style());
    const Guarded picks = place(rows, any_style());
    const Guarded scales = place(weights, any_style());
    ReduceGroupsOptions options{.reduce = reduce, .rows = picks};
    if (weighs) options.weights = scales;
    reduce_groups(out, dim, Grouping::of_index(place(index), before.shape[dim], {}, stream),
                  place(table, any_style()), options, stream);
    EXPECT_TRUE(agree(out.read(), reduced(before, dim, index, src, {reduce}), reduce))
        << describe(out) << " along " << dim << " by " << describe(picks) << ", reduction "
        << static_cast<int>(reduce) << (weighs ? ", weighted" : "");
  }
}

TEST_P(Groups, WeighsEachHeadOfLongGroups) {
  const Array index = random.indices(Int64, {9000}, 300, Pattern::Zipf);
  const Array weights = random.indices(Float32, {9000, 3, 1}, 4);
  const Array before = Array::full(Float32, {300, 3, 4}, 1);
  Array src = random.indices(Float32, {9000, 3, 4}, 9);
  const Guarded out = place(before);
  const Guarded scales = place(weights, Style::Scrambled);
  reduce_groups(out, 0, Grouping::of_index(place(index), 300, {}, stream), place(src),
                {.weights = scales}, stream);
  for (int64_t i = 0; i < src.count(); ++i) src.values[i] *= weights.values[i / 4];
  EXPECT_TRUE(identical(out.read(), reduced(before, 0, index, src, {Sum})));
}

TEST_P(Groups, NamesTheWinners) {
  for (int trial = 0; trial < 40; ++trial) {
    const DType dtype = random.pick(std::array{Float32, Float16, Int64});
    const Reduce reduce = random.pick(std::array{Set, Amin, Amax});
    const bool include_self = random.coin() && reduce != Set;
    const int64_t width = random.pick(std::array{1, 8});
    const int64_t batch = trial % 4 == 3 ? 17 : 1;
    const int64_t entries = random.between(1, 9000 / batch);
    const Array index = random.indices(Int64, {entries}, 50, random.pick(kPatterns));
    const Array before = random.indices(dtype, {batch, 50, width}, 200);
    Array src = random.indices(dtype, {batch, entries, width}, 200);
    if (dtype != Int64) src.values[src.count() / 3] = src.values[src.count() / 2] = kNan;

    Array best = before;
    Array expected = Array::full(Int64, before.shape, -1);
    for (int64_t i = 0; i < src.count(); ++i) {
      const int64_t entry = i / width % entries;
      const int64_t row =
          i / width / entries * 50 + static_cast<int64_t>(index.values[entry].real());
      const int64_t cell = row * width + i % width;
      const Real old = best.values[cell].real();
      const Real value = src.values[i].real();
      const bool is_first = !include_self && expected.values[cell].real() < 0;
      const bool is_better = !std::isnan(old) && !(reduce == Amax ? value <= old : value >= old);
      if (reduce != Set && !is_first && !is_better) continue;
      best.values[cell] = value;
      expected.values[cell] = static_cast<Real>(entry);
    }

    const Guarded out = place(before);
    const Guarded winners = place(Array::full(Int64, before.shape, -1), any_style());
    reduce_groups(out, 1, Grouping::of_index(place(index), 50, {}, stream), place(src),
                  {.reduce = reduce, .include_self = include_self, .winners = winners}, stream);
    EXPECT_TRUE(identical(out.read(), best));
    EXPECT_TRUE(identical(winners.read(), expected));
  }
  const Guarded out = list(Float32, {0});
  const Guarded winner = poisoned(Int64, {1});
  reduce_groups(out, 0, Grouping::of_index(list(Int64, {0, 0}), 1, {}, stream),
                list(Float32, {-kInf, -kInf}),
                {.reduce = Amax, .include_self = false, .winners = winner}, stream);
  EXPECT_TRUE(identical(winner.read(), Array::list(Int64, {0})));
}

TEST_P(Groups, SkipsPadding) {
  for (const int64_t entries : {300, 9000}) {
    for (const int64_t padding : {-1, 2}) {
      const Array index = Array::of(Int64, {entries}, [&](int64_t i) {
        return static_cast<Real>(i % 3 == 0 ? i % 2 : padding);
      });
      const Guarded out = list(Float32, {0, 0, 7});
      reduce_groups(out, 0, Grouping::of_index(place(index), 3, padding, stream),
                    list(Float32, {6}).expand({entries}), {}, stream);
      EXPECT_TRUE(identical(out.read(), Array::list(Float32, {Real(entries), Real(entries), 7})));
    }
  }
}

TEST_P(Groups, TakesOffsets) {
  const Array src = Array::of(Float32, {1000}, [](int64_t i) { return Real(i); });
  for (const DType dtype : {Int32, Int64}) {
    const Guarded offsets = place(Array::list(dtype, {2, 2, 5, 5, 5, 900, 901}), any_style());
    const Guarded out = place(Array::full(Float32, {6}, -1));
    reduce_groups(out, 0, Grouping::of_offsets(offsets, 1000, stream), place(src), {Mean, false},
                  stream);
    EXPECT_TRUE(identical(out.read(), Array::list(Float32, {-1, 3, -1, -1, 452, 900})));
  }
}

TEST_P(Groups, KnowsEachEntrysGroup) {
  const auto index_of = [&](const Grouping& grouping) {
    const Guarded out = poisoned(Int32, {grouping.entries()});
    copy(out, grouping.index(), stream);
    return out.read();
  };
  for (const int64_t entries : {200, 9000}) {
    const Array index = random.indices(Int64, {entries}, 5);
    Array expected = index.to(Int32);
    std::ranges::replace(expected.values, Number(2), Number(kPadding));
    EXPECT_TRUE(identical(
        index_of(Grouping::of_index(place(index, Style::Scrambled), 5, 2, stream)), expected));
  }
  EXPECT_TRUE(identical(index_of(Grouping::of_offsets(list(Int64, {1, 3, 3, 4}), 5, stream)),
                        Array::list(Int32, {-1, 0, 0, 2, -1})));
}

TEST_P(Groups, DotsEachEntrysRowWithItsGroups) {
  const auto check = [&](DType dtype, int64_t width, Style style, int64_t heads = 1) {
    Array index = random.indices(Int64, {width > 1000 ? 11 : 203}, 7, Pattern::Zipf);
    index.values[5] = kPadding;
    Array rows = random.indices(style == Style::Dense ? Int64 : Int32, index.shape, 9);
    rows.values[5] = 99;  // It is never followed.
    const Array table = random.exact_values(dtype, {7, heads, width}, Sum);
    const Array src = random.exact_values(dtype, {9, heads, width}, Sum);
    const Array expected = Array::of(dtype, {index.count(), heads}, [&](int64_t i) {
      const auto at = [&](const Array& list, int64_t c) {
        return Shape{static_cast<int64_t>(list.values[i / heads].real()), i % heads, c};
      };
      Number sum = 0;
      for (int64_t c = 0; i / heads != 5 && c < width; ++c)
        sum += table.at(at(index, c)) * src.at(at(rows, c));
      return sum;
    });
    const Guarded out = poisoned(dtype, expected.shape, style);
    dot_groups(out.squeeze(1), Grouping::of_index(place(index), 7, kPadding, stream),
               place(table, style).squeeze(1), place(src, style).squeeze(1), place(rows, style),
               stream);
    EXPECT_TRUE(agree(out.read(), expected, Sum)) << dtype << ", " << heads << " x " << width;
  };
  for (const DType dtype : kFloats) check(dtype, 40, Style::Dense);
  for (const int64_t width : {0, 1, 15, 16, 32, 33, 128, 129, 513, 5000})
    check(Float32, width, Style::Dense);
  for (const Style style : kStyles) check(Float32, 24, style, 3);
  check(Float32, 1, Style::Dense, 5);
}

TEST_P(Groups, DotReportsBadArguments) {
  const Grouping grouping = Grouping::of_index(list(Int64, {0, 1}), 2, {}, stream);
  const Guarded matrix = place(Array::full(Float32, {2, 3}, 1));
  const Guarded rows = list(Int64, {1, 2});
  const Guarded out = poisoned(Float32, {2});
  const auto run = [&](const ConstView& table, const ConstView& src) {
    dot_groups(out, grouping, table, src, rows, stream);
  };
  EXPECT_ERROR(ShapeError, "src is [2, 2]", run(matrix, matrix.slice(1, 0, 2)));
  EXPECT_ERROR(ShapeError, "[2, width]", run(matrix.slice(0, 0, 1), matrix));
  EXPECT_ERROR(DTypeError, "one dtype", run(matrix, poisoned(Float16, {2, 3})));
  EXPECT_ERROR(OverlapError, "out overlaps table", run(out.unsqueeze(1), matrix.slice(1, 0, 1)));
  EXPECT_TRUE(out.is_untouched());
  const auto error = bad_index_of([&] { run(matrix, matrix); });
  ASSERT_TRUE(error);
  EXPECT_EQ(std::tuple(error->index(), error->position(), error->bound()), std::tuple(2, 1, 2));
}

TEST_P(Groups, MayBeEmpty) {
  const Guarded out = poisoned(Float32, {2});
  reduce_groups(out, 0, Grouping::of_index(list(Int64, {}), 2, {}, stream), list(Float32, {}), {},
                stream);
  reduce_groups(out, 0, Grouping::of_offsets(list(Int64, {0, 0, 0}), 0, stream), list(Float32, {}),
                {}, stream);
  reduce_groups(out.slice(0, 0, 0), 0, Grouping::of_index(list(Int64, {-1}), 0, -1, stream),
                list(Float32, {1}), {}, stream);
  EXPECT_TRUE(out.is_untouched());
}

TEST_P(Groups, ReportsBadIndices) {
  const auto offender = [&](const auto& call) {
    const auto error = bad_index_of(call);
    return error ? Shape{error->index(), error->position(), error->bound()} : Shape{};
  };
  const auto offsets = [&](const std::vector<Number>& values) {
    return offender([&] { Grouping::of_offsets(list(Int64, values), 9, stream); });
  };
  EXPECT_EQ(offender([&] { Grouping::of_index(list(Int64, {-1, -2}), 3, -1, stream); }),
            Shape({-2, 1, 3}));
  EXPECT_EQ(offsets({0, 4, 10}), Shape({10, 2, 10}));
  EXPECT_EQ(offsets({0, -4, 9}), Shape({-4, 1, 10}));
  EXPECT_EQ(offsets({0, 5, 4, 9}), Shape({5, 1, 5}));

  const Grouping grouping = Grouping::of_index(list(Int64, {0, 0, 1}), 2, {}, stream);
  const Guarded out = list(Float32, {5, 5});
  const Guarded src = list(Float32, {1, 3});
  const Guarded rows = list(Int32, {0, 1, 2});
  EXPECT_EQ(offender([&] { reduce_groups(out, 0, grouping, src, {Mean, false, rows}, stream); }),
            Shape({2, 2, 2}));
  if (on_cpu()) return;  // It leaves the output unspecified.
  EXPECT_TRUE(identical(out.read(), Array::list(Float32, {2, 5})));
}

TEST_P(Groups, RejectsBadArgumentsBeforeWriting) {
  const Guarded index = list(Int64, {0, 1, 1});
  const Guarded src = list(Float32, {1, 2, 3});
  EXPECT_ERROR(DTypeError, "int32 or int64", Grouping::of_index(src, 2, {}, stream));
  EXPECT_ERROR(ShapeError, "rank must be 1", Grouping::of_index(index.unsqueeze(0), 2, {}, stream));
  EXPECT_ERROR(ValueError, "groups is -1", Grouping::of_index(index, -1, {}, stream));
  EXPECT_ERROR(ValueError, "entries is 1073741824", Grouping::of_offsets(index, 1 << 30, stream));
  EXPECT_ERROR(ShapeError, "offsets is empty", Grouping::of_offsets(list(Int64, {}), 0, stream));

  const Grouping grouping = Grouping::of_index(index, 2, {}, stream);
  const Guarded out = poisoned(Float32, {2});
  const Guarded winners = poisoned(Int64, {2});
  const auto run = [&](const ConstView& values, const ReduceGroupsOptions& options) {
    reduce_groups(out, 0, grouping, values, options, stream);
  };
  EXPECT_ERROR(ShapeError, "the grouping's size, 2",
               reduce_groups(out.slice(0, 0, 1), 0, grouping, src, {}, stream));
  EXPECT_ERROR(ShapeError, "the grouping's 3 entries", run(src.slice(0, 0, 2), {}));
  EXPECT_ERROR(ShapeError, "differ only in dim 0", run(src.unsqueeze(1), {}));
  EXPECT_ERROR(ShapeError, "rows is [2]", run(src, {.rows = winners}));
  EXPECT_ERROR(DTypeError, "one dtype", run(src, {.weights = index}));
  EXPECT_ERROR(ShapeError, "weights is [3, 1]", run(src, {.weights = src.unsqueeze(1)}));
  EXPECT_ERROR(ValueError, "takes no weights", run(src, {.reduce = Set, .weights = src}));
  EXPECT_ERROR(ValueError, "only Set, Amin and Amax", run(src, {.winners = winners}));
  EXPECT_ERROR(OverlapError, "winners overlaps rows",
               run(src, {.reduce = Amax, .rows = index, .winners = index.slice(0, 0, 2)}));
  EXPECT_ERROR(OverlapError, "out overlaps src", run(out, {.rows = index}));
  EXPECT_TRUE(out.is_untouched() && winners.is_untouched());
}

}  // namespace
}  // namespace strew::test
