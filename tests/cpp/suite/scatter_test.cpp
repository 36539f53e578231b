#include "support/backend.h"
#include "support/reference.h"

namespace strew::test {
namespace {

using enum DType;
using enum Reduce;
using reference::agree;
using reference::is_defined;
constexpr std::array kReductions{Sum, Prod, Mean, Amin, Amax};

class Scatter : public OnEachBackend {
 protected:
  // `stored` is the index's shape before it is expanded to `shape`.
  void check(DType dtype, const Shape& table, int dim, const Shape& shape, const Shape& stored,
             ScatterOptions options, bool scrambled, Pattern pattern = Pattern::Uniform) {
    const auto style = [&] { return scrambled ? any_style() : Style::Dense; };
    const Array before = random.exact_values(dtype, table, options.reduce);
    const Array index =
        random.indices(scrambled && random.coin() ? Int32 : Int64, stored, table[dim], pattern);
    const Array full_index = index.expand(shape);
    // Which duplicate a GPU sets is open, so duplicates agree.
    const Array src = options.reduce == Set && !on_cpu() && !options.deterministic
                          ? reference::gather(random.values(dtype, table), dim, full_index)
                          : random.exact_values(dtype, shape, options.reduce);

    const Guarded out = place(before, style());
    const Guarded values = place(src, style());
    const Tensor where = place(index, style()).expand(shape);
    SCOPED_TRACE(testing::Message()
                 << describe(values) << " by " << describe(where) << " along " << dim << " into "
                 << describe(out) << ", reduction " << static_cast<int>(options.reduce)
                 << ", include_self " << options.include_self << ", deterministic "
                 << options.deterministic << ", pattern " << static_cast<int>(pattern));
    scatter(out, dim, where, values, options, stream);
    EXPECT_TRUE(agree(out.read(), reference::scatter(before, dim, full_index, src, options),
                      options.reduce));
  }

  // The result, which must be the same with and without `deterministic`.
  Array reduced(DType dtype, const std::vector<Number>& self, const std::vector<Number>& index,
                const std::vector<Number>& src, ScatterOptions options) {
    const Guarded out = list(dtype, self);
    const Guarded ordered = list(dtype, self);
    scatter(out, 0, list(Int64, index), list(dtype, src), options, stream);
    options.deterministic = true;
    scatter(ordered, 0, list(Int64, index), list(dtype, src), options, stream);
    EXPECT_TRUE(identical(ordered.read(), out.read()));
    return out.read();
  }
};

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

TEST_P(Scatter, ReducesRowsOfEveryWidth) {
  for (const DType dtype : {Float32, Float16}) {
    for (const int64_t width : {2, 3, 4, 47, 64, 300, 1030}) {
      for (const Reduce reduce : {Set, Sum, Mean, Amin}) {
        for (const bool deterministic : {false, true}) {
          check(dtype, {50, width}, 0, {200, width}, {200, 1},
                {reduce, reduce != Mean, deterministic}, false, random.pick(kPatterns));
        }
      }
    }
  }
}

TEST_P(Scatter, ReducesABatchOfRowsByOneList) {
  struct Batch {
    int64_t count, entries, bins, width;
  };
  // Around where a CPU starts to sort, and around its limits on the layers of a block.
  const std::vector<Batch> batches{{31, 9, 5, 2}, {32, 9, 5, 2},  {15, 1, 5, 8},    {16, 1, 5, 8},
                                   {17, 3, 5, 5}, {35, 9, 5, 33}, {3, 9, 5, 256},   {3, 9, 5, 257},
                                   {5, 79, 5, 8}, {5, 80, 5, 8},  {19, 700, 400, 8}};
  for (const ScatterOptions options : {ScatterOptions{Sum}, {Set}, {Mean, false}, {Amax}}) {
    for (const auto [count, entries, bins, width] : batches) {
      const Shape table{count, bins, width};
      const Shape shape{count, entries, width};
      check(Float32, table, 1, shape, {1, entries, 1}, options, false, Pattern::Hot);
      if (on_cpu()) check(BFloat16, table, 1, shape, {1, entries, 1}, options, true);
    }
    // Two axes of the batch that do not merge, and one of lists.
    check(Float32, {2, 3, 4, 17, 8}, 2, {2, 3, 9, 17, 7}, {2, 1, 9, 1, 1}, options, false);
  }
}

TEST_P(Scatter, TakesEveryPatternOfIndex) {
  for (const Pattern pattern : kPatterns) {
    for (const auto& [dtype, reduce] : {std::pair{Float32, Sum},
                                        {BFloat16, Mean},
                                        {Float64, Prod},
                                        {Int64, Amax},
                                        {Float32, Set}}) {
      for (const bool deterministic : {false, true}) {
        const ScatterOptions options{reduce, random.coin(), deterministic};
        check(dtype, {700}, 0, {20'000}, {20'000}, options, false, pattern);
        check(dtype, {70'000}, 0, {20'000}, {20'000}, options, false, pattern);
        check(dtype, {3000, 4}, 0, {9000, 4}, {9000, 1}, options, false, pattern);
        check(dtype, {70, 300}, 1, {70, 200}, {70, 200}, options, false, pattern);
        check(dtype, {300, 3}, 0, {5000, 3}, {5000, 3}, options, false, pattern);
      }
    }
  }
}

TEST_P(Scatter, ReducesLinesOfEveryLength) {
  for (const int64_t entries : {31, 32, 600, 4096, 4097}) {
    for (const int64_t bound : {int64_t{1}, entries, 8 * entries, 8 * entries + 1}) {
      const Reduce reduce = random.pick(std::array{Set, Sum, Mean, Amax});
      check(Float32, {3, bound}, 1, {3, entries}, {random.coin() ? 3 : 1, entries},
            {reduce, random.coin()}, false);
    }
  }
  check(Float32, {70, 9000}, 1, {70, 5000}, {70, 5000}, {Sum}, false);
  // A GPU goes through a table that crowds its cache in waves.
  check(Float32, {5, 400'000}, 1, {5, 50'001}, {5, 50'001}, {Sum}, false, Pattern::Zipf);
}

// Vulkan sets lines of 2048 or more in shared memory, if they have entries enough and few enough.
TEST_P(Scatter, SetsLongLinesAlongTheLastDimension) {
  for (const auto& [bound, entries] : {std::pair<int64_t, int64_t>{2047, 600},
                                       {2048, 511},
                                       {2048, 512},
                                       {9001, 5000},
                                       {3000, 16'384},
                                       {3000, 16'385}}) {
    check(random.pick(std::array{UInt8, Float16, Float32}), {67, bound}, 1, {67, entries},
          {random.coin() ? 67 : 1, entries}, {Set}, false, Pattern::Uniform);
  }
}

TEST_P(Scatter, ReducesLongListsIntoFewAndManyBins) {
  for (const DType dtype : {Float32, BFloat16, Float64, Int64}) {
    for (const int64_t bins : {1, 100, 20'000, 70'000}) {
      check(dtype, {bins}, 0, {100'000}, {100'000}, {Sum}, false);
    }
  }
  check(Float32, {300}, 0, {100'000}, {100'000}, {Mean, false}, false);
  check(Int32, {300}, 0, {100'000}, {100'000}, {Amax}, false);
}

TEST_P(Scatter, ReducesFewEntriesIntoALongTable) {
  for (const int64_t rows : {800, 808, 50'000}) {  // On both sides of the switch from staging.
    for (const Reduce reduce : kReductions) {
      check(Float16, {rows, 8}, 0, {100, 8}, {100, 1}, {reduce, false}, false);
      check(Int8, {3, rows}, 1, {3, 100}, {3, 100}, {reduce, true}, false);
    }
  }
}

TEST_P(Scatter, ReducesManyWideRowsInPieces) {
  check(BFloat16, {16'000, 600}, 0, {2100, 600}, {2100, 1}, {Sum}, false);
}

TEST_P(Scatter, ReducesOnBothSidesOfWhatPrivateBinsSuit) {
  for (const ScatterOptions options : {ScatterOptions{Sum}, {Mean, false}, {Amax}}) {
    // Whether to cut parts, to copy a table, and to compare or sort instead.
    for (const auto& [entries, bins] : {std::pair<int64_t, int64_t>{65'535, 9},
                                        {65'536, 8192},
                                        {65'536, 8193},
                                        {511, 3},
                                        {512, 32},
                                        {512, 33},
                                        {20'000, 1025},
                                        {40, 199},
                                        {40, 200},
                                        {127, 5000},
                                        {128, 4127},
                                        {128, 4128}}) {
      check(Float32, {bins}, 0, {entries}, {entries}, options, false, random.pick(kPatterns));
    }
    check(Float32, {50, 17}, 0, {5000, 17}, {5000, 17}, options, true);
    check(Float32, {3, 50}, 1, {3, 70'000}, {3, 70'000}, options, true);
    check(Float32, {8, 9}, 1, {8, 300}, {1, 300}, options, false);
    for (const int64_t width : {7, 8}) {
      for (const int64_t entries : {15, 16, 99}) {
        check(Int32, {9, width}, 0, {entries, width}, {entries, 1}, options, false);
      }
    }
  }
  for (const int64_t bins : {1 << 20, (1 << 20) + 1}) {  // Whether tasks own windows of a line.
    check(Float32, {bins}, 0, {30'000}, {30'000}, {Sum}, false, Pattern::Zipf);
    check(Float32, {bins}, 0, {30'000}, {30'000}, {Set, true, true}, false, Pattern::Hot);
  }
}

// Around where the CPU hashes a lane's entries, and where it overwrites the old values first.
TEST_P(Scatter, ReducesSparseLinesWithDuplicates) {
  for (const auto& [entries, bins] : {std::pair<int64_t, int64_t>{9, 108},
                                      {9, 109},
                                      {9, 36},
                                      {9, 37},
                                      {512, 7000},
                                      {513, 7000},
                                      {300, 300},
                                      {301, 300}}) {
    for (const Reduce reduce : kReductions) {
      const DType dtype = random.pick(std::array{Float16, BFloat16, Float32});
      const int64_t lanes = entries < 100 ? 70 : 2;
      check(dtype, {lanes, bins}, 1, {lanes, entries}, {lanes, entries}, {reduce, random.coin()},
            random.coin(), random.pick(kPatterns));
      check(Float32, {bins}, 0, {entries}, {entries}, {reduce, false}, false, Pattern::Zipf);
    }
  }
}

// Around where the CPU clears and settles only the bins that a long lane names.
TEST_P(Scatter, ReducesLongSparseLines) {
  for (const int64_t bins : {600 * 12, 600 * 12 + 1, 601 * 128 - 1, 601 * 128}) {
    for (const auto& [dtype, reduce] :
         {std::pair{Float16, Sum}, {BFloat16, Prod}, {BFloat16, Mean}, {Int8, Sum}}) {
      check(dtype, {2, bins}, 1, {2, 600}, {2, 600}, {reduce, random.coin()}, random.coin(),
            random.pick(kPatterns));
    }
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

// Around where the CPU takes lines that share an index as columns, gives wide rows no private bins,
// and turns a block whose columns would evict each other.
TEST_P(Scatter, ReducesManyLanesInEitherOrder) {
  for (const ScatterOptions options : {ScatterOptions{Sum}, {Set}, {Amax}}) {
    for (const auto& [lanes, entries, bins] :
         {std::array<int64_t, 3>{15, 40, 127}, {16, 40, 127}, {70, 40, 128}, {70, 128, 9}}) {
      check(Float32, {lanes, bins}, 1, {lanes, entries}, {1, entries}, options, false);
    }
  }
  for (const auto& [bins, width] :
       {std::pair<int64_t, int64_t>{512, 240}, {272, 241}, {271, 241}}) {
    check(Float64, {bins, width}, 0, {4096, width}, {4096, width}, {Sum}, false);
  }
  for (const int64_t bins : {127, 128}) {
    const Array index = random.indices(Int64, {5}, bins);
    const Array before = random.exact_values(Float32, {40, bins, 2}, Sum);
    const Array src = random.exact_values(Float32, {40, 5, 2}, Sum);
    const Guarded out = place(before);
    index_add(out, 1, place(index), place(src, Style::Transposed), {}, stream);
    const Array full = reference::spread(index, 1, src.shape);
    EXPECT_TRUE(agree(out.read(), reference::scatter(before, 1, full, src, {Sum}), Sum));
  }
}

// The CPU packs such values in the table's order: whole up to 4 MiB, and otherwise in pieces.
TEST_P(Scatter, TakesValuesThatLieAcrossTheTable) {
  for (const auto& [shape, dim] : {std::pair{Shape{1024, 64}, 1},
                                   {{1024, 65}, 1},
                                   {{1024, 65}, 0},
                                   {{128, 8, 70}, 1},
                                   {{1024, 1025}, 1}}) {
    Shape table = shape;
    table[dim] = 30;
    const Array index = random.indices(Int64, {shape[dim]}, table[dim]);
    const Array full = reference::spread(index, dim, shape);
    const Array before = random.exact_values(Float32, table, Sum);
    const Array src = random.exact_values(Float32, shape, Sum);
    const Guarded out = place(before, random.coin() ? Style::Dense : Style::Padded);
    index_add(out, dim, place(index), place(src, Style::Transposed), {}, stream);
    EXPECT_TRUE(agree(out.read(), reference::scatter(before, dim, full, src, {Sum}), Sum))
        << describe(out);
  }
  // In pieces that span two axes of lanes.
  const Array index = random.indices(Int64, {1, 2100, 1}, 30);
  const Array before = random.exact_values(Float32, {128, 30, 4}, Amax);
  const Array src = random.exact_values(Float32, {128, 2100, 4}, Amax);
  const Guarded out = place(before);
  scatter(out, 1, place(index).expand(src.shape), place(src, Style::Transposed), {Amax}, stream);
  EXPECT_TRUE(
      agree(out.read(), reference::scatter(before, 1, index.expand(src.shape), src, {Amax}), Amax));
}

// From 2^18 entries a GPU may follow the index and the table instead, and from 2^21 or so it first
// copies the values into their order.
TEST_P(Scatter, TakesManyValuesThatLieAcrossTheTable) {
  const auto check_crossed = [&](DType dtype, const Shape& shape, int dim, bool is_list,
                                 ScatterOptions options) {
    Shape table = shape;
    table[dim] = 2 * shape[dim];
    Shape stored = is_list ? Shape(shape.size(), 1) : shape;
    stored[dim] = shape[dim];
    const Array index = random.indices(Int64, stored, table[dim]);
    const Array before = random.exact_values(dtype, table, options.reduce);
    const Array src = random.exact_values(dtype, shape, options.reduce);
    const Guarded out = place(before);
    scatter(out, dim, place(index).expand(shape), place(src, Style::Transposed), options, stream);
    const Array expected = reference::scatter(before, dim, index.expand(shape), src, options);
    EXPECT_TRUE(agree(out.read(), expected, options.reduce)) << describe(out) << " along " << dim;
  };
  for (const int dim : {0, 1, 2}) {
    check_crossed(Float32, {64, 64, 64}, dim, dim != 1, {Sum});
    check_crossed(BFloat16, {65, 63, 70}, dim, dim == 1, {Mean, false});
    check_crossed(Float32, {9, 500, 65}, dim, true, {Set, true, true});
  }
  check_crossed(Float32, {63, 64, 64}, 0, true, {Sum});
  check_crossed(Float16, {30, 300, 333}, 1, true, {Sum});
}

TEST_P(Scatter, DoesWithoutACopyOfTheValuesThatLeavesNoRoomForItsSort) {
  const Guarded index = place(Array::of(Int32, {8192}, [](int64_t i) { return Real(i); }));
  const Tensor src = Tensor::allocate({512, 8192}, Float32, stream.device());
  const Tensor out = Tensor::allocate({8192, 512}, Float32, stream.device());
  fill(src, 2, stream);
  fill(out, 1, stream);
  Lender lender((16 << 20) + 1000);
  index_add(out, 0, index, src.permute({1, 0}), {.deterministic = true}, stream.with(lender));
  EXPECT_TRUE(identical(values_of(out.select(1, 77), stream), Array::full(Float32, {8192}, 3)));
}

TEST_P(Scatter, StagesAReversedTable) {
  for (const Shape& table : {Shape{100}, Shape{100, 3}, Shape{100, 80}}) {
    Shape shape = table;
    shape[0] = 30'000;
    const Array index = random.indices(Int64, {shape[0]}, 100);
    const Array mirrored =
        Array::of(Int64, index.shape, [&](int64_t i) { return Real{99} - index.values[i]; });
    const Array before = random.exact_values(Float16, table, Sum);
    const Array src = random.exact_values(Float16, shape, Sum);
    const Guarded out = place(before);
    index_add(out.slice(0, {}, {}, -1), 0, place(mirrored), place(src), {}, stream);
    const Array full = reference::spread(index, 0, shape);
    EXPECT_TRUE(agree(out.read(), reference::scatter(before, 0, full, src, {Sum}), Sum));
  }
}

TEST_P(Scatter, SkipsPaddingEvenIfTheTableIsEmpty) {
  const Guarded index = place(Array::full(Int64, {999}, kPadding));
  EXPECT_FALSE(bad_index_of([&] {
    index_add(poisoned(Float32, {0}), 0, index, poisoned(Float32, {999}), {.skip_padding = true},
              stream);
  }));
}

// CUDA pads the totals of such rows to four, if it has to stage them or there are 2^21 or more.
TEST_P(Scatter, SumsRowsOfThree) {
  for (const Reduce reduce : {Sum, Mean}) {
    check(Float16, {700, 3}, 0, {30'000, 3}, {30'000, 1}, {reduce}, false, random.pick(kPatterns));
  }
  if (GetParam() != Device::cuda()) return;
  check(Float32, {9000, 3}, 0, {1 << 21, 3}, {1 << 21, 1}, {Sum}, false, Pattern::Zipf);
}

// CUDA partitions a list of 2^22 entries or more, unless a sample of it is uneven.
TEST_P(Scatter, SumsAVeryLongListIntoManyBins) {
  if (GetParam() != Device::cuda()) GTEST_SKIP() << "only CUDA has another strategy for it";
  constexpr int64_t kEntries = (1 << 22) + 99;
  check(Float32, {100'001}, 0, {kEntries}, {kEntries}, {Sum}, true);
  check(BFloat16, {260'000}, 0, {kEntries}, {kEntries}, {Mean}, false);
  check(Float32, {100'001}, 0, {kEntries}, {kEntries}, {Sum}, false, Pattern::Zipf);

  Array index = random.indices(Int32, {kEntries}, 99'999);
  const Array terms = random.exact_values(Float32, index.shape, Sum);
  const Array zeros = Array::full(Float32, {99'999}, 0);
  index.values[4321] = index.values.back() = 0;
  Array expected = reference::scatter(zeros, 0, index, terms, {Sum});
  expected.values[0] -= terms.values[4321] + terms.values.back();
  index.values[4321] = kPadding;
  index.values.back() = 99'999;
  const Guarded out = place(zeros, Style::Scrambled);
  const Guarded where = place(index, Style::Scrambled);
  const Guarded src = place(terms, Style::Scrambled);
  const auto error =
      bad_index_of([&] { index_add(out, 0, where, src, {.skip_padding = true}, stream); });
  ASSERT_TRUE(error);
  EXPECT_EQ(error->position(), kEntries - 1);
  EXPECT_TRUE(agree(out.read(), expected, Sum));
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
