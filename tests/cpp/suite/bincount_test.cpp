#include "support/backend.h"
#include "support/reference.h"

namespace strew::test {
namespace {

using enum DType;

class Bincount : public OnEachBackend {
 protected:
  void check(const Array& x, int64_t bins, Style style, std::optional<DType> weight = {},
             DType result = Int64) {
    const Array weights =
        weight ? random.indices(*weight, x.shape, 9) : Array::full(Int64, x.shape, 1);
    const Guarded input = place(x, style);
    const Guarded out = poisoned(result, {bins}, style);
    const Guarded scales = place(weights, any_style());
    SCOPED_TRACE(describe(input) + " into " + describe(out) + " by " + describe(scales));
    bincount(out, input, weight ? BincountOptions{scales, random.coin()} : BincountOptions{},
             stream);
    EXPECT_TRUE(identical(out.read(), reference::scatter(Array::full(result, {bins}, 0), 0, x,
                                                         weights, {Reduce::Sum})));
  }
};

STREW_INSTANTIATE(Bincount);

TEST_P(Bincount, CountsEveryIntegerDTypeInAnyLayout) {
  for (const DType dtype : kIntegers) {
    const int64_t bins = dtype == UInt8 ? 256 : 100;
    for (const int64_t length : {1, 99, 257, 70'001}) {
      for (const Style style : {Style::Dense, Style::Offset, Style::Scrambled, Style::Scrambled}) {
        check(random.indices(dtype, {length}, bins), bins, style);
      }
    }
  }
}

TEST_P(Bincount, CountsIntoFewAndManyBins) {
  for (const int64_t bins : {1, 361, 3000, 12'000, 20'000, 50'257, 60'000, 99'000, 300'000}) {
    check(random.indices(Int32, {bins < 100'000 ? 16 * bins + 9999 : bins}, bins), bins,
          Style::Dense);
  }
}

TEST_P(Bincount, CountsWithFewEntriesForEachBin) {
  constexpr int64_t kBins = 70'000;
  for (const int64_t entries : {2 * kBins - 1, 2 * kBins, 4 * kBins, 8 * kBins - 1, 8 * kBins}) {
    check(random.indices(Int32, {entries}, kBins), kBins, Style::Dense);
  }
}

TEST_P(Bincount, SumsWeightsOfEveryRealDType) {
  for (const int64_t bins : {50, 4000}) {
    const Array x = random.indices(Int64, {3001}, bins);
    for (const DType weight : kFloats) check(x, bins, Style::Dense, weight, Float64);
    for (const DType weight : kIntegers) check(x, bins, Style::Offset, weight, Int64);
    check(x, bins, Style::Dense, Float32, Float32);
    check(x.to(Int16), bins, Style::Offset, Int64, Float32);
  }
}

TEST_P(Bincount, FindsItsLength) {
  for (const DType dtype : {UInt8, Int8, Int16, Int32, Int64}) {
    for (const int64_t place_of_largest : {0, 50'000, 100'002}) {
      Array x = random.indices(dtype, {100'003}, 100);
      x.values[place_of_largest] = 120;
      EXPECT_EQ(bincount_length(place(x, any_style()), 5, stream), 121) << dtype;
      if (dtype == UInt8) continue;
      x.values[place_of_largest] = -3;
      EXPECT_ERROR(ValueError, "x holds -3", bincount_length(place(x, any_style()), 500, stream));
    }
  }
  EXPECT_EQ(bincount_length(list(UInt8, {255}), 0, stream), 256);
  EXPECT_EQ(bincount_length(list(Int64, {3}), 9, stream), 9);
  EXPECT_ERROR(ShapeError, "overflows", bincount_length(list(Int64, {4, INT64_MAX}), 0, stream));
}

TEST_P(Bincount, CountsEveryPatternOfValues) {
  for (const Pattern pattern : kPatterns) {
    for (const int64_t bins : {3, 361, 20'000, 300'000}) {
      const Array x = random.indices(Int64, {50'000}, bins, pattern);
      check(x, bins, Style::Dense);
      check(x, bins, Style::Offset, Float32, Float32);
      check(x, bins, Style::Dense, Float16, Float64);
    }
  }
}

TEST_P(Bincount, OutgrowsAMinlengthThatIsTooShort) {
  for (const int64_t bins : {100, 100'000}) {
    Array x = random.indices(Int32, {30'000}, bins - 1);
    x.values[12'345] = static_cast<Real>(bins - 1);
    const Array weights = random.indices(Float32, x.shape, 9);
    for (const int64_t minlength : {int64_t{1}, bins - 1, bins, bins + 1}) {
      const Shape shape{std::max(bins, minlength)};
      const Guarded result = poisoned(Float32, shape);
      copy(result, bincount(place(x), minlength, {place(weights), random.coin()}, stream), stream);
      EXPECT_TRUE(identical(result.read(), reference::scatter(Array::full(Float32, shape, 0), 0, x,
                                                              weights, {Reduce::Sum})));
    }
    x.values[7] = -2;
    EXPECT_ERROR(ValueError, "x holds -2", bincount(place(x), bins, {}, stream));
    stream.synchronize();  // No bad index is left behind.
  }
}

TEST_P(Bincount, ChoosesPyTorchsResultDType) {
  const Guarded x = list(Int64, {2, 0, 2});
  const Tensor counts = bincount(x, 4, {}, stream);
  const Guarded result = poisoned(counts.dtype(), {4});
  copy(result, counts, stream);
  EXPECT_TRUE(identical(result.read(), Array::list(Int64, {1, 0, 2, 0})));
  EXPECT_EQ(counts.dtype(), Int64);
  EXPECT_EQ(bincount(x, 0, {list(Float32, {1, 2, 3})}, stream).dtype(), Float32);
  EXPECT_EQ(bincount(x, 0, {list(Float16, {1, 2, 3})}, stream).dtype(), Float64);
  EXPECT_EQ(bincount(list(Int64, {}), 3, {list(Float32, {})}, stream).dtype(), Int64);
}

TEST_P(Bincount, ReportsAValuePastAFixedLength) {
  const auto check_report = [&](DType dtype, int64_t bins, int64_t value, int64_t position) {
    Array values = Array::full(dtype, {100}, 1);
    values.values[position] = static_cast<Real>(value);
    const Guarded x = place(values, Style::Offset);
    const Guarded out = poisoned(Int64, {bins});
    const auto error = bad_index_of([&] { bincount(out, x, {}, stream); });
    ASSERT_TRUE(error);
    EXPECT_EQ(std::tuple(error->op(), error->index(), error->position()),
              std::tuple("bincount", value, position));
    const Array counts = out.read();
    EXPECT_TRUE(on_cpu() || counts.values[1] == Real{99}) << "a GPU counts the others";
  };
  for (const int64_t bins : {4, 4000}) {
    for (const int64_t position : {0, 6, 77, 99}) {
      check_report(Int32, bins, bins, position);
      check_report(Int64, bins, (int64_t{1} << 32) + 1, position);  // Its low half has a bin.
    }
  }
}

TEST_P(Bincount, RejectsBadArgumentsBeforeWriting) {
  const Guarded out = poisoned(Int64, {4});
  const Guarded x = list(Int64, {1, 2});
  EXPECT_ERROR(DTypeError, "integers or bools", bincount(out, list(Float32, {1}), {}, stream));
  EXPECT_ERROR(DTypeError, "int64 for integer weights",
               bincount(out, x, {list(Float32, {1, 2})}, stream));
  EXPECT_ERROR(ShapeError, "its rank must be 1", bincount(out, x.unsqueeze(0), {}, stream));
  EXPECT_ERROR(ShapeError, "one shape", bincount(out, x, {list(Int8, {1})}, stream));
  EXPECT_ERROR(ValueError, "minlength is -1", bincount(x, -1, {}, stream));
  EXPECT_TRUE(out.is_untouched());
}

}  // namespace
}  // namespace strew::test
