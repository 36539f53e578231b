// Shapes and layouts on both sides of the thresholds at which a scatter changes its strategy.
#include "suite/scatter.h"

namespace strew::test {
namespace {

using enum DType;
using enum Reduce;
using reference::agree;
constexpr std::array kReductions{Sum, Prod, Mean, Amin, Amax};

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

}  // namespace
}  // namespace strew::test
