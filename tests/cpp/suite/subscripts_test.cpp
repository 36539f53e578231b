#include "check/reference/subscripts.h"

#include "strew/detail/indexing.h"
#include "support/backend.h"

namespace strew::test {
namespace {

using enum DType;
using enum Reduce;

class Subscripts : public OnEachBackend {
 protected:
  /// Indices of either sign for some dimensions of `shape`, which broadcast to `entries`.
  reference::Subscripts draw(const Shape& shape, const Shape& entries) {
    reference::Subscripts drawn(random.between(1, std::ssize(shape)));
    const int64_t certain = random.between(0, std::ssize(drawn) - 1);
    for (int64_t d = 0; d < std::ssize(drawn); ++d) {
      if (d == certain || random.coin())
        drawn[d] = random.wrapping_indices(Int64, random.narrowed(entries), shape[d]);
    }
    return drawn;
  }

  /// They last until the next call.
  Indices placed(const reference::Subscripts& subscripts) {
    stream.synchronize();
    tensors_.clear();
    views_.clear();
    for (const std::optional<Array>& index : subscripts) {
      views_.emplace_back();
      if (index) views_.back() = tensors_.emplace_back(place(*index, any_style()));
    }
    return views_;
  }

  void expect_put(const Array& x, Style style, const reference::Subscripts& subscripts,
                  const ScatterOptions& options) {
    const Array positions = *reference::positions(x.shape, subscripts);
    const Array src =
        random.exact_values(x.dtype, random.narrowed(positions.shape), options.reduce);
    const Guarded out = place(x, style);
    SCOPED_TRACE(describe(out) + " reduce " + std::to_string(static_cast<int>(options.reduce)));
    put(out, placed(subscripts), place(src, any_style()), options, stream);
    EXPECT_TRUE(
        reference::agree(out.read(), reference::put(x, positions, src, options), options.reduce));
  }

 private:
  std::vector<Guarded> tensors_;
  std::vector<std::optional<ConstView>> views_;
};
STREW_INSTANTIATE(Subscripts);

TEST_P(Subscripts, ARepeatableSumIntoSeveralDimensionsHasTheSameBitsInAnyLayout) {
  if (on_cpu()) GTEST_SKIP() << "the CPU's order follows the layout";
  for (const auto& [side, entries] : {std::pair{30, 5000}, {64, 1 << 18}}) {
    const Indices indices =
        placed({random.indices(Int32, {entries}, side), random.indices(Int32, {entries}, side)});
    const Guarded src = place(random.values(Float32, {entries}));
    const auto sums = [&](Style style) {
      const Guarded out = place(Array::full(Float32, {side, side}, 0), style);
      put(out, indices, src, {Sum, true, true}, stream);
      return out.read();
    };
    EXPECT_TRUE(identical(sums(Style::Dense), sums(Style::Padded))) << entries;
  }
}

TEST_P(Subscripts, FollowNumPysRules) {
  const Guarded x = place(Array::of(Int16, {2, 3, 4}, [](int64_t i) { return Real(i); }));
  const Array pair = Array::list(Int32, {-1, 0});
  const Guarded together = poisoned(Int16, {2, 2});
  take(together, x, placed({std::nullopt, pair, pair}), stream);
  EXPECT_TRUE(identical(together.read(), {Int16, {2, 2}, {11, 0, 23, 12}}));
  const Guarded apart = poisoned(Int16, {2, 3});
  take(apart, x, placed({pair, std::nullopt, pair}), stream);
  EXPECT_TRUE(identical(apart.read(), {Int16, {2, 3}, {15, 19, 23, 0, 4, 8}}));
}

TEST_P(Subscripts, TakeMatchesTheReferenceOnRandomLayouts) {
  for (int trial = 0; trial < 200; ++trial) {
    const Array x = random.values(random.pick(kWidths), random.shape(random.between(1, 5), 600));
    const auto subscripts = draw(x.shape, random.shape(random.between(0, 3), 60));
    const Array positions = *reference::positions(x.shape, subscripts);
    const Guarded table = place(x, any_style());
    const Guarded out = poisoned(x.dtype, positions.shape, any_style());
    SCOPED_TRACE(describe(table) + " to " + describe(out));
    take(out, table, placed(subscripts), stream);
    EXPECT_TRUE(identical(out.read(), reference::take(x, positions)));
  }
}

TEST_P(Subscripts, PutMatchesTheReferenceOnRandomLayouts) {
  for (int trial = 0; trial < 100; ++trial) {
    const Reduce reduce = random.pick(std::array{Set, Sum});
    const Array x = random.exact_values(Float32, random.shape(random.between(1, 5), 600), reduce);
    expect_put(x, any_style(), draw(x.shape, random.shape(random.between(0, 3), 300)),
               {reduce, true, reduce == Set || random.coin()});
  }
}

// The CPU sorts dense rows of 8 elements or more, once they hold 256 KiB together.
TEST_P(Subscripts, PutTakesRowsOnBothSidesOfASort) {
  for (const auto& [entries, width] : {std::pair{8191, 8}, {8192, 8}, {10'000, 7}, {1000, 67}}) {
    const reference::Subscripts rows{random.wrapping_indices(Int64, {entries}, 300)};
    for (const Reduce reduce : {Set, Sum}) {
      const Array x = random.exact_values(Float32, {300, width}, reduce);
      for (const Style style : {Style::Dense, Style::Transposed}) {
        expect_put(x, style, rows, {.reduce = reduce, .deterministic = true});
      }
    }
  }
}

// Without gaps these would take private bins, staged totals or lines on chip, which write every
// slot.
TEST_P(Subscripts, PutWritesNoGapBetweenTheIndexedDimensions) {
  const std::array<std::pair<DType, ScatterOptions>, 5> jobs{{{Float32, {Sum}},
                                                              {Float32, {Sum, true, true}},
                                                              {BFloat16, {Sum}},
                                                              {Float32, {Mean, false}},
                                                              {Int64, {Amax}}}};
  for (const auto& [dtype, options] : jobs) {
    const Array rows = random.wrapping_indices(Int32, {5000}, 5);
    const Array columns = random.wrapping_indices(Int32, {5000}, 7);
    expect_put(random.exact_values(dtype, {5, 7}, Sum), Style::Padded, {rows, columns}, options);
    expect_put(random.exact_values(dtype, {5, 3, 7}, Sum), Style::Dense,
               {rows, std::nullopt, columns}, options);
  }
}

TEST_P(Subscripts, CountThroughAViewWhenFlat) {
  for (const Style style : kStyles) {
    const Array x = random.exact_values(Float32, {5, 11, 7}, Sum);
    const Array index = random.wrapping_indices(Int64, {30, 20}, x.count());
    const Array positions = *reference::positions({x.count()}, {index});
    const detail::Subscripts flat{"take", placed({index}), true};
    const Guarded table = place(x, style);
    const Guarded out = poisoned(x.dtype, index.shape);
    detail::take(out, table, flat, stream);
    EXPECT_TRUE(identical(out.read(), reference::take(x, positions))) << describe(table);
    detail::put(table, flat, nullptr, 9, {}, stream);
    EXPECT_TRUE(identical(table.read(), reference::put(x, positions, Array::full(x.dtype, {}, 9))));
  }
}

TEST_P(Subscripts, PutReadsItsOwnOutputFirst) {
  const Guarded x = list(Int64, {3, 0, 1, 2});
  const std::optional<ConstView> itself = x;
  put(x, {&itself, 1}, x.slice(0, {}, {}, -1), {}, stream);
  EXPECT_TRUE(identical(x.read(), Array::list(Int64, {1, 0, 3, 2})));
}

TEST_P(Subscripts, AnIndexWrapsOnceAndNoFurther) {
  const Guarded x = place(random.values(Float32, {3, 40}), Style::Padded);
  const Guarded out = poisoned(Float32, {3, 500});
  for (const int64_t bad : std::array<int64_t, 4>{40, -41, INT64_MIN, INT64_MAX}) {
    Array index = random.wrapping_indices(Int64, {500}, 40);
    index.values[321] = static_cast<Real>(bad);
    // Alone, and as the second of two.
    for (const auto& rows :
         {std::optional<Array>(), std::optional(random.indices(Int32, {3, 1}, 3))}) {
      const Indices indices = placed({rows, index});
      for (const auto& error : {bad_index_of([&] { take(out, x, indices, stream); }),
                                bad_index_of([&] { put(x, indices, 1, {}, stream); })}) {
        ASSERT_TRUE(error);
        EXPECT_EQ(std::tuple(error->index(), error->position(), error->dim(), error->bound()),
                  std::tuple(bad, 321, 1, 40));
      }
      EXPECT_NO_THROW(x.read());
    }
  }
}

TEST_P(Subscripts, RejectWhatSelectsNothingDefinite) {
  const Guarded x = poisoned(Float32, {3, 4});
  const Guarded out = poisoned(Float32, {2});
  const Array two = Array::list(Int64, {0, 1});
  const Array three = Array::list(Int64, {0, 1, 2});
  EXPECT_ERROR(ShapeError, "no subscript is an index", take(out, x, {}, stream));
  EXPECT_ERROR(ShapeError, "too many", take(out, x, placed({two, two, two}), stream));
  EXPECT_ERROR(ShapeError, "broadcast together", take(out, x, placed({two, three}), stream));
  EXPECT_ERROR(ShapeError, "the selection, [2, 4]", take(out, x, placed({two}), stream));
  EXPECT_ERROR(DTypeError, "int32 or int64", take(out, x, placed({two, two.to(Int16)}), stream));
  EXPECT_ERROR(ShapeError, "does not broadcast", put(x, placed({two}), out, {}, stream));
  EXPECT_ERROR(ValueError, "padding", put(x, placed({two}), 1, {.skip_padding = true}, stream));
  EXPECT_TRUE(x.is_untouched() && out.is_untouched());
}

TEST_P(Subscripts, AStagedPutBetweenGapsHasALimit) {
  const Guarded x = poisoned(Float16, {2, 3}, Style::Padded);
  const Guarded zero = list(Int32, {0});
  const std::array<std::optional<ConstView>, 2> indices{zero.expand({(1 << 25) + 1}), zero};
  EXPECT_ERROR(UnsupportedError, "2^25", put(x, indices, 1, {Sum}, stream));
  EXPECT_TRUE(x.is_untouched());
}

}  // namespace
}  // namespace strew::test
