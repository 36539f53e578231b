// The bits of repeatable sums, against the order that docs/semantics.md states.
#include "strew/indexing.h"
#include "support/backend.h"

namespace strew::test {
namespace {

using enum DType;
using enum Reduce;

float ordered_sum(const std::vector<float>& terms) {
  if (terms.size() < 128) return std::accumulate(terms.begin(), terms.end(), -0.0F);
  std::vector<float> pieces(terms.size() / 64, -0.0F);
  for (size_t i = 0; i < terms.size(); ++i) pieces[std::min(i / 64, pieces.size() - 1)] += terms[i];
  return ordered_sum(pieces);
}

// `before`, of shape [size, width], plus `alpha` times the rows of `src`.
Array ordered_sums(const Array& before, const Array& index, const Array& src, float alpha = 1) {
  const int64_t width = before.shape[1];
  std::vector<std::vector<float>> terms(before.count());
  for (int64_t i = 0; i < src.count(); ++i) {
    const auto row = static_cast<int64_t>(index.values[i / width].real());
    terms[row * width + i % width].push_back(static_cast<float>(src.values[i].real()) * alpha);
  }
  return Array::of(before.dtype, before.shape, [&](int64_t i) {
    return static_cast<float>(before.values[i].real()) + ordered_sum(terms[i]);
  });
}

class Order : public OnEachBackend {
 protected:
  // The deterministic sum of `values`, filled up with -0.0 to a list long enough to sum exactly.
  Number exact_sum(std::vector<Number> values, Number self = -0.0) {
    values.resize(4097, -0.0);
    random.shuffle(values);
    const Guarded out = list(Float32, {self});
    scatter(out, 0, list(Int32, {0}).expand({4097}), list(Float32, values), {Sum, true, true},
            stream);
    return out.read().values[0];
  }
};

STREW_INSTANTIATE(Order);

TEST_P(Order, GroupsOfEveryLengthAreAddedInPieces) {
  std::vector<Number> groups;
  const std::array lengths{1, 63, 64, 127, 128, 129, 0, 191, 192, 8191, 8192, 5, 12'345};
  for (size_t group = 0; group < lengths.size(); ++group) {
    groups.insert(groups.end(), lengths[group], static_cast<Real>(group));
  }
  for (const auto& [dtype, width] : {std::pair{Float32, 3}, {Float32, 8}, {BFloat16, 8}}) {
    const Array index = Array::list(Int64, groups);
    const Array before = random.values(dtype, {std::ssize(lengths), width});
    const Array src = random.values(dtype, {index.count(), width});
    const Guarded where = place(index);
    for (const Style style : {Style::Dense, Style::Offset, Style::Transposed}) {
      const Guarded out = place(before, style);
      reduce_groups(out, 0, Grouping::of_index(where, before.shape[0], {}, stream),
                    place(src, style), {}, stream);
      EXPECT_TRUE(identical(out.read(), ordered_sums(before, index, src)));
      if (on_cpu() && style == Style::Transposed) continue;  // These are columns of scalars.
      const Guarded scaled = place(before, style);
      index_add(scaled, 0, where, place(src, style), {0.3, true}, stream);
      EXPECT_TRUE(identical(scaled.read(), ordered_sums(before, index, src, 0.3F)));
    }
    random.shuffle(groups);
  }
}

// CUDA takes a list in one launch: of up to 64 entries by comparing them, and up to 2^14 by sorting
// them on chip, where more than 256 take another sort.
TEST_P(Order, AListThatFitsOnChipHasTheSameBits) {
  const std::vector<std::vector<int>> lists{
      {64},      {65},         {30, 1, 33}, {256}, {257}, {63, 64, 127, 128, 129, 191, 192},
      {8191, 5}, {8192, 8192}, {16'385}};
  for (const std::vector<int>& lengths : lists) {
    std::vector<Number> groups;
    for (size_t i = 0; i < lengths.size(); ++i)
      groups.insert(groups.end(), lengths[i], Real(3 * i));
    random.shuffle(groups);
    const Array index = Array::list(Int64, groups);
    for (const auto& [dtype, width] : {std::pair{Float32, 19}, {BFloat16, 8}}) {
      const Array before = random.values(dtype, {20, width});
      const Array src = random.values(dtype, {index.count(), width});
      const Guarded out = place(before);
      index_add(out, 0, place(index), place(src), {0.3, true}, stream);
      EXPECT_TRUE(identical(out.read(), ordered_sums(before, index, src, 0.3F))) << lengths[0];
    }
  }
}

TEST_P(Order, ShortListsOfRowsTakeTheOldValueLast) {
  for (const int64_t entries : {1, 15, 16, 127, 128}) {
    for (const int64_t size : {2, 31, 32, 2016}) {
      for (const int64_t width : {2, 7, 8}) {
        const Array index = random.indices(Int64, {entries}, size, Pattern::Zipf);
        const Array before = random.values(Float32, {size, width});
        const Array src = random.values(Float32, {entries, width});
        const Guarded out = place(before);
        index_add(out, 0, place(index), place(src), {0.3, true}, stream);
        EXPECT_TRUE(identical(out.read(), ordered_sums(before, index, src, 0.3F)))
            << entries << " rows into " << describe(out);
      }
    }
  }
}

// The CPU sums narrow rows without a sort, unless it finds a group that is cut into pieces.
TEST_P(Order, NarrowRowsHaveTheSameBitsWithAndWithoutALongGroup) {
  constexpr int64_t kSize = 2000;
  for (const int64_t longest : {100, 127, 128, 256, 300}) {
    // The others avoid the counter that the long group has.
    Array index = Array::of(Int64, {70'000}, [&](int64_t i) {
      return i < longest ? 7 : 2 * random.between(0, kSize / 2 - 1);
    });
    random.shuffle(index.values);
    const Array before = random.values(Float32, {kSize, 3});
    const Array src = random.values(Float32, {index.count(), 3});
    const Guarded out = place(before, random.coin() ? Style::Dense : Style::Padded);
    index_add(out, 0, place(index), place(src), {0.3, true}, stream);
    EXPECT_TRUE(identical(out.read(), ordered_sums(before, index, src, 0.3F))) << longest;
  }
}

// The CPU takes a row in overlapping vectors of 1 to 16 lanes, four at a time. It leaves a wide
// row's group to another kernel from 25 entries on.
TEST_P(Order, RowsOfEveryWidthAddEachLaneOnce) {
  if (!on_cpu()) GTEST_SKIP() << "these are the CPU's tiles";
  std::vector<Number> groups;
  for (const int length : {1, 2, 24, 25, 127})
    groups.insert(groups.end(), length, Real(length % 13));
  random.shuffle(groups);
  const Array index = Array::list(Int32, groups);
  for (int64_t width = 2; width <= 146; ++width) {
    const DType dtype = std::array{Float32, Float16, BFloat16}.at(width % 3);
    for (const bool expands : {false, true}) {
      const Array before = random.values(dtype, {13, width});
      const Array src = random.values(dtype, {index.count(), expands ? 1 : width});
      const Shape shape{index.count(), width};
      const Guarded out = place(before, Style::Padded);
      const float alpha = random.coin() ? 1 : 0.3F;
      index_add(out, 0, place(index), place(src, Style::Padded).expand(shape), {alpha}, stream);
      EXPECT_TRUE(identical(out.read(), ordered_sums(before, index, src.expand(shape), alpha)))
          << width;
    }
  }
}

TEST_P(Order, EachTableOfABatchHasTheBitsThatItWouldAlone) {
  constexpr int64_t kBatch = 19;
  for (const int64_t entries : {9, 500}) {
    for (const int64_t width : {3, 8}) {
      const Array index = random.indices(Int64, {entries}, entries, Pattern::Hot);
      const Array before = random.values(Float32, {kBatch, entries, width});
      const Array src = random.values(Float32, {kBatch, entries, width});
      const Guarded out = place(before);
      index_add(out, 1, place(index), place(src), {0.3, true}, stream);
      const Array after = out.read();
      for (int64_t b = 0; b < kBatch; ++b) {
        const auto own = [&](const Array& all) {
          return Array::of(Float32, {all.shape[1], width},
                           [&](int64_t i) { return all.values[b * all.count() / kBatch + i]; });
        };
        EXPECT_TRUE(identical(own(after), ordered_sums(own(before), index, own(src), 0.3F))) << b;
      }
    }
  }
}

TEST_P(Order, TheProductsInAComplexProductAreRounded) {
  const auto times = [](Number a, Number b) {
    const auto rounded = [](Real x, Real y) { return static_cast<float>(x * y); };
    return Number(rounded(a.real(), b.real()) - rounded(a.imag(), b.imag()),
                  rounded(a.real(), b.imag()) + rounded(a.imag(), b.real()));
  };
  const Shape row{1, 75};
  const Array before = random.values(Complex64, row);
  const Array src = random.values(Complex64, {2, row[1]});
  const Guarded out = place(before);
  scatter(out, 0, list(Int64, {0}).expand(src.shape), place(src), {Prod, true, true}, stream);
  EXPECT_TRUE(identical(out.read(), Array::of(Complex64, row, [&](int64_t i) {
                          return times(before.values[i],
                                       times(src.values[i], src.values[row[1] + i]));
                        })));
}

TEST_P(Order, AListIntoFewBinsIsSummedExactlyOnAGpu) {
  if (on_cpu()) GTEST_SKIP() << "the CPU rounds after each addition";
  const Real largest = std::numeric_limits<float>::max();
  const Real tiny = tiniest_of(Float32);
  const std::vector<std::pair<std::vector<Number>, Number>> cases{
      {{1e30, 1, -1e30}, 1},
      {{largest, largest, -largest, tiny, -largest, tiny}, 2 * tiny},
      {{-largest, -largest}, -kInf},
      {{0x1p24, 1}, 0x1p24},
      {{0x1p24, 3}, 0x1p24 + 4},
      {{0x1p24, 1, tiny}, 0x1p24 + 2},
      {{-0x1p24, -3, tiny}, -0x1p24 - 2},
      {{}, -0.0},
      {{0.0}, 0.0},
      {{-1, 1}, 0.0},
      {{kInf, -largest}, kInf},
      {{-kInf, 1}, -kInf},
      {{kInf, -kInf}, kNan},
      {{kNan, 1}, kNan}};
  for (const auto& [values, sum] : cases) {
    EXPECT_TRUE(identical(Array::list(Float32, {exact_sum(values)}), Array::list(Float32, {sum})));
  }
  EXPECT_EQ(exact_sum({2, 3}, 4), Number(9));

  // These values have few enough bits between them for the reference to sum them exactly.
  for (const int64_t bins : {1489, 1490}) {
    for (const Pattern pattern : kPatterns) {
      const Array index = random.indices(Int64, {30'000}, bins, pattern);
      const Real scale = std::ldexp(Real{1}, static_cast<int>(random.between(-140, 60)));
      const Array src = Array::of(Float32, {30'000, 1}, [&](int64_t /*i*/) {
        return scale * static_cast<Real>(random.between(-(1L << 40), 1L << 40));
      });
      const Array zeros = Array::full(Float32, {bins, 1}, 0);
      Array sums = zeros;
      for (int64_t i = 0; i < src.count(); ++i) {
        sums.values[static_cast<int64_t>(index.values[i].real())] += src.values[i];
      }
      const Guarded out = poisoned(Float32, {bins, 1}, any_style());
      bincount(out.select(1, 0), place(index), {place(src).select(1, 0), true}, stream);
      EXPECT_TRUE(
          identical(out.read(), bins == 1489 ? sums.to(Float32) : ordered_sums(zeros, index, src)));
    }
  }
}

TEST_P(Order, ALongListIntoManyBinsIsSummedExactlyOnAGpu) {
  if (on_cpu()) GTEST_SKIP() << "the CPU rounds after each addition";
  constexpr int64_t kEntries = 1 << 18;
  constexpr int64_t kBins = 3000;
  const Real largest = std::numeric_limits<float>::max();
  const Real tiny = tiniest_of(Float32);
  const std::vector<std::pair<std::vector<Real>, Real>> cases{
      {{1e30, 1, -1e30}, 1},
      {{largest, largest, -largest, tiny, -largest, tiny}, 2 * tiny},
      {{-largest, -largest}, -kInf},
      {{0x1p24, 1}, 0x1p24},
      {{0x1p24, 1, tiny}, 0x1p24 + 2},
      {{-0x1p24, -3, tiny}, -0x1p24 - 2},
      {{kInf, -largest}, kInf},
      {{-kInf, 1}, -kInf},
      {{kInf, -kInf}, kNan},
      {{kNan, 1}, kNan}};
  // A put may also sum narrow rows so.
  for (const int64_t width : {1, 3}) {
    Array index = random.indices(Int64, {kEntries}, kBins, Pattern::Zipf);
    // A bin's values have few enough bits between them for the reference to sum them exactly.
    Array src = Array::of(Float32, {kEntries, width}, [&](int64_t i) {
      const auto exponent = static_cast<int>(index.values[i / width].real()) % 220 - 149;
      return std::ldexp(static_cast<Real>(random.between(-(1L << 40), 1L << 40)), exponent);
    });
    Array sums = Array::full(Float32, {kBins + std::ssize(cases), width}, 0);
    int64_t entry = 0;
    for (int64_t bin = kBins; const auto& [values, sum] : cases) {
      for (const Real value : values) {
        std::fill_n(src.values.begin() + entry * width, width, static_cast<float>(value));
        index.values[entry++] = static_cast<Real>(bin);
      }
      std::fill_n(sums.values.begin() + bin++ * width, width, sum);
    }
    for (int64_t i = entry * width; i < src.count(); ++i) {
      sums.values[static_cast<int64_t>(index.values[i / width].real()) * width + i % width] +=
          src.values[i];
    }
    const Guarded out = place(Array::full(Float32, sums.shape, 0), any_style());
    const Guarded where = place(index);
    const std::array<std::optional<ConstView>, 1> subscripts{where};
    if (width == 1) {
      index_add(out, 0, where, place(src), {.deterministic = true}, stream);
    } else {
      put(out, subscripts, place(src), {Sum, true, true}, stream);
    }
    EXPECT_TRUE(identical(out.read(), sums.to(Float32))) << describe(out);
  }
}

TEST_P(Order, ASumOfZeroHasItsSignInALongList) {
  constexpr int64_t kEntries = 1 << 18;
  constexpr int64_t kBins = 2048;
  const Array index = Array::of(Int32, {kEntries}, [](int64_t i) { return i % kBins; });
  const Guarded where = place(index);
  for (const DType dtype : {Float32, BFloat16}) {
    // A bin has only -0.0, a single +0.0, or terms that cancel. The last has none.
    const Array src = Array::of(dtype, {kEntries}, [](int64_t i) {
      const int64_t turn = i / kBins;
      return std::array{-0.0L, turn == 77 ? 0.0L : -0.0L,
                        turn % 2 == 0 ? 1.0L : -1.0L}[i % kBins % 3];
    });
    const Array before = Array::full(dtype, {kBins + 1}, -0.0);
    const Guarded out = place(before, any_style());
    index_add(out, 0, where, place(src), {.deterministic = true}, stream);
    EXPECT_TRUE(identical(out.read(), reference::scatter(before, 0, index, src, {Sum})));
  }
}

TEST_P(Order, AnOldNaNKeepsItsBitsOnEveryRoute) {
  constexpr int32_t kPayload = 0x7fc01234;
  for (const Shape& shape : {Shape{1, 8}, Shape{1, 64}, Shape{1, 5000}}) {
    const Guarded bits = place(Array::full(Int32, {1, 9}, kPayload));
    scatter(View(bits.data(), Float32, bits.layout(), GetParam()), 1,
            place(random.indices(Int64, shape, 9)), place(random.values(Float32, shape)),
            {Amax, true, true}, stream);
    EXPECT_TRUE(identical(bits.read(), Array::full(Int32, {1, 9}, kPayload)));
  }
}

TEST_P(Order, AMillionBFloat16OnesSumTo999424) {
  constexpr int64_t kMillion = 1'000'000;
  for (const bool deterministic : {false, true}) {
    for (const Shape& table : {Shape{1, 1}, Shape{1, 3}, Shape{1, 32}, Shape{9 * kMillion, 1}}) {
      const Tensor out = Tensor::allocate(table, BFloat16, GetParam());
      const Guarded sum = poisoned(BFloat16, {table[1]});
      zero(out, stream);
      index_add(out, 0, list(Int64, {0}).expand({kMillion}),
                place(Array::full(BFloat16, {table[1]}, 1)).expand({kMillion, table[1]}),
                {.deterministic = deterministic}, stream);
      copy(sum, out.select(0, 0), stream);
      EXPECT_TRUE(identical(sum.read(), Array::full(BFloat16, {table[1]}, 999'424)));
    }
  }
}

TEST_P(Order, ChunksOfAVeryLongListAreRoundedOnce) {
  constexpr int64_t kChunk = 1 << 25;
  const Tensor index = Tensor::allocate({kChunk + 3}, Int32, GetParam());
  fill(index, 0, stream);
  fill(index.slice(0, kChunk - 2, kChunk + 2), 1, stream);
  const auto result = [&](DType dtype, const std::vector<Number>& values, ScatterOptions options) {
    const Tensor src = Tensor::allocate({kChunk + 3}, dtype, GetParam());
    const Guarded out = place(Array::full(dtype, {2000}, 8));
    zero(src, stream);
    copy(src.slice(0, kChunk - 2, kChunk + 2), list(dtype, values), stream);
    scatter(out, 0, index, src, options, stream);
    return out.read().values[1];
  };
  EXPECT_EQ(result(BFloat16, {256, 1, 1, -254}, {Mean, false, true}), Number(1));
  EXPECT_EQ(result(Float32, {1, 2, 3, 4}, {Sum, true, true}), Number(18));
  EXPECT_EQ(result(Float32, {1, 2, 3, 4}, {Set, true, true}), Number(4));
}

}  // namespace
}  // namespace strew::test
