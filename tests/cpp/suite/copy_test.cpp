#include <numeric>

#include "support/backend.h"

namespace strew::test {
namespace {

using enum DType;
using Copy = OnEachBackend;
STREW_INSTANTIATE(Copy);

void check_copy(const Guarded& dst, const Guarded& src, const Stream& stream) {
  SCOPED_TRACE(describe(src) + " to " + describe(dst));
  copy(dst, src, stream);
  const Array result = dst.read();
  EXPECT_TRUE(identical(result, src.read().expand(result.shape).to(dst.dtype())));
}

// `view` is of `src`, which is row-major.
void check_view(const Guarded& dst, const Guarded& src, const Tensor& view, const Stream& stream) {
  SCOPED_TRACE(describe(view) + " to " + describe(dst));
  copy(dst, view, stream);
  const Array stored = src.read();
  Array expected = Array::full(src.dtype(), shape_of(view), 0);
  for_each_element(expected.shape, [&](const Shape& at, int64_t i) {
    const int64_t first = view.offset() - src.offset();
    expected.values[i] =
        stored.values[std::inner_product(at.begin(), at.end(), view.strides().begin(), first)];
  });
  EXPECT_TRUE(identical(dst.read(), expected.to(dst.dtype())));
}

// Enough elements for a GPU to plan tiles over several axes.
constexpr int64_t kLarge = 1 << 18;

TEST_P(Copy, ConvertsEveryPairOfDTypes) {
  for (const DType from : kDTypes) {
    const Guarded src = place(random.values(from, {5, 77}), Style::Padded);
    for (const DType to : kDTypes) check_copy(poisoned(to, {5, 77}, Style::Padded), src, stream);
  }
}

TEST_P(Copy, ConvertsInsideATranspose) {
  for (const DType dtype : kDTypes) {
    for (const auto& [from, to] : {std::pair{dtype, Float16}, {UInt8, dtype}}) {
      check_copy(poisoned(to, {72, 136}), place(random.values(from, {72, 136}), Style::Transposed),
                 stream);
    }
  }
}

TEST_P(Copy, MovesRandomLayouts) {
  for (int trial = 0; trial < 400; ++trial) {
    const DType dtype = random.pick(kWidths);
    const Shape shape = random.shape(random.between(0, 8), 20'000);
    check_copy(poisoned(dtype, shape, any_style()), place(random.values(dtype, shape), any_style()),
               stream);
  }
}

TEST_P(Copy, BroadcastsRandomLayouts) {
  for (int trial = 0; trial < 150; ++trial) {
    const DType to = random.pick(kWidths);
    const Shape shape = random.shape(random.between(1, 5), 20'000);
    Shape smaller(shape.begin() + random.between(0, 1), shape.end());
    for (int64_t& extent : smaller) extent = random.coin() ? extent : 1;
    check_copy(poisoned(to, shape, any_style()),
               place(random.values(random.coin() ? to : BFloat16, smaller), any_style()), stream);
  }
}

TEST_P(Copy, TransposesOnBothSidesOfEachTileSize) {
  for (const DType dtype : kWidths) {
    for (const int64_t rows : {3, 15, 16, 33, 64, 68, 260}) {
      for (const int64_t columns : {15, 16, 32, 66, 68, 144, 260}) {
        const Guarded src = place(random.values(dtype, {2, columns, rows}));
        check_view(poisoned(dtype, {2, rows, columns}), src, src.permute({0, 2, 1}), stream);
      }
    }
  }
}

// Vulkan plans tiles from 2^16 elements on. Extents that are whole words are turned as words.
TEST_P(Copy, TransposesLargeMatricesOfEveryParity) {
  for (const DType dtype : {UInt8, Int16, Complex128}) {
    for (const Shape& shape : {Shape{255, 257}, {256, 256}, {272, 1040}, {260, 268}, {258, 301}}) {
      const Guarded src = place(random.values(dtype, shape));
      check_view(poisoned(dtype, {shape[1], shape[0]}), src, src.permute({1, 0}), stream);
    }
  }
}

TEST_P(Copy, ConvertsWhileItTurnsWords) {
  for (const auto& [from, to] : {std::pair{Float32, UInt8},
                                 {Float32, Float16},
                                 {Int32, Float32},
                                 {BFloat16, Float16},
                                 {Int16, Bool},
                                 {Bool, Int8}}) {
    const Guarded src = place(random.values(from, {4, 160, 132}));
    check_view(poisoned(to, {4, 132, 160}), src, src.permute({0, 2, 1}), stream);
  }
}

TEST_P(Copy, PermutesLargeTensorsOfAnyRank) {
  for (int trial = 0; trial < 40; ++trial) {
    const DType dtype = trial % 2 == 0 ? UInt8 : random.pick(kWidths);
    const int rank = 2 + trial % 17;
    Shape shape;
    int64_t count = 1;
    for (int left = rank; left > 1; --left) {
      const auto even = static_cast<int64_t>(std::pow(kLarge / count, 1.0 / left));
      count *= shape.emplace_back(random.between(2, std::max<int64_t>(even * 3 / 2, 2)));
    }
    shape.push_back(kLarge / count + 1);
    const Shape order = random.permutation(rank);
    const Guarded src =
        place(random.values(dtype, shape), random.coin() ? Style::Dense : Style::Offset);
    const Tensor view = src.permute(order);
    check_view(poisoned(dtype, shape_of(view), trial % 3 == 0 ? any_style() : Style::Dense), src,
               view, stream);
  }
}

TEST_P(Copy, MovesAFewChannelsFirstAndLast) {
  for (const auto& [from, to] : {std::pair{UInt8, UInt8}, {UInt8, Float32}, {Float64, BFloat16}}) {
    for (const Shape& shape :
         {Shape{9, 3, 10'001}, {9, 10'001, 3}, {2, 1 << 16, 2}, {5400, 7, 7}}) {
      const Guarded src = place(random.values(from, shape));
      const Tensor view = src.permute({0, 2, 1});
      check_view(poisoned(to, shape_of(view)), src, view, stream);
    }
  }
}

// A GPU's tile tabulates up to 9 axes of the destination, with strides under 1024 bytes.
TEST_P(Copy, PermutesOnBothSidesOfWhatATileTabulates) {
  for (const int64_t pixels : {255, 256}) {
    const Guarded src = place(random.values(Float32, {kLarge / pixels, pixels, 2}));
    const Tensor view = src.permute({0, 2, 1});
    check_view(poisoned(Float32, shape_of(view)), src, view, stream);
  }
  for (const int bits : {8, 9, 10}) {
    Shape shape(1 + bits, 2);
    shape[0] = kLarge >> bits;
    Shape order(shape.size());
    std::iota(order.rbegin(), order.rend() - 1, 1);
    const Guarded src = place(random.values(UInt8, shape));
    check_view(poisoned(UInt8, shape), src, src.permute(order), stream);
  }
}

// A GPU moves long rows in tiles once they lie along more than 12 axes.
TEST_P(Copy, PermutesLongRowsAlongManyAxes) {
  for (const int rank : {12, 13}) {
    for (const auto& [from, to, width] :
         {std::tuple{Complex128, Complex128, 64}, {Float32, BFloat16, 67}, {UInt8, UInt8, 301}}) {
      Shape shape(rank, 2);
      shape.back() = width;
      Shape order(rank);
      std::iota(order.rbegin() + 1, order.rend(), 0);
      order.back() = rank - 1;
      const Guarded src = place(random.values(from, shape), Style::Offset);
      const Tensor view = src.permute(order);
      check_view(poisoned(to, shape), src, view, stream);
      check_view(poisoned(to, shape, Style::Padded), src, view, stream);
      check_view(poisoned(to, shape), src, view.slice(-1, 0, 1).expand(shape), stream);
    }
  }
}

TEST_P(Copy, ReadsWindowsGapsAndRepeats) {
  for (const DType dtype : {UInt8, Float32}) {
    const Guarded src = place(random.values(dtype, {1000, 1001}));
    const auto check = [&](const Shape& shape, const Shape& strides, int64_t first = 0) {
      check_view(poisoned(dtype, shape), src, src.as_strided(shape, strides, src.offset() + first),
                 stream);
    };
    check({200, 200, 3, 3}, {1001, 1, 1001, 1});         // Overlapping patches.
    check({3, 100'000}, {1, 4});                         // Three channels of four.
    check({500, 600}, {2, 1001});                        // Every other row, turned.
    check({20'000, 15}, {47, 1}, 3);                     // A narrow crop.
    check({100'000, 3}, {1, 0});                         // Each element repeated.
    check({100'000, 3}, {0, 1});                         // One pixel repeated.
    check({600, 500}, {1, -1001}, int64_t{1001} * 999);  // Quarter turns, both ways.
    check({600, 500}, {-1, 1001}, 1000);
  }
}

// The CPU takes steps of 2 to 4 in vectors, if a row is longer than one. The view ends where its
// storage does.
TEST_P(Copy, ClosesGapsInRowsOfEveryLength) {
  for (const DType dtype : kWidths) {
    for (const int64_t step : {2, 3, 4, 5}) {
      for (const int64_t bytes : {16, 32, 64, 208}) {
        for (const int64_t width : {bytes / size_of(dtype), bytes / size_of(dtype) + 1}) {
          const Guarded src = place(random.values(dtype, {3, width * step + 1}));
          const Tensor view = src.slice(1, step, {}, step);
          check_view(poisoned(dtype, shape_of(view), Style::Padded), src, view, stream);
        }
      }
    }
  }
}

// Around where the CPU reorders the axes of a cached job, stops tiling long runs, tabulates a tile,
// and moves it through buffers.
TEST_P(Copy, MovesShortAxesInAnyOrder) {
  if (!on_cpu()) GTEST_SKIP() << "these are the CPU's thresholds";
  for (const Shape& shape :
       {Shape{40, 15, 16}, {40, 16, 16}, {40, 15, 17}, {1024, 4, 16}, {1025, 4, 16}}) {
    const Guarded src = place(random.values(Float32, {shape[0], shape[1] + 1, shape[2] + 1}));
    check_view(poisoned(Float32, shape), src, src.slice(1, 1, {}).slice(2, 1, {}), stream);
  }
  for (const auto& [shape, order] : {std::pair{Shape{64, 64, 16, 32}, Shape{2, 1, 0, 3}},
                                     {{65, 64, 16, 32}, {2, 1, 0, 3}},
                                     {{5, 30, 30, 2}, {3, 2, 1, 0}},
                                     {{5, 70, 70, 2}, {3, 2, 1, 0}},
                                     {{4, 31, 196}, {2, 1, 0}},
                                     {{4, 32, 196}, {2, 1, 0}},
                                     {{16, 32, 196}, {2, 1, 0}},
                                     {{8, 1024}, {1, 0}},
                                     {{9, 1024}, {1, 0}},
                                     {{40, 384}, {1, 0}}}) {
    const Guarded src = place(random.values(Float32, shape));
    const Tensor view = src.permute(order);
    check_view(poisoned(Float32, shape_of(view)), src, view, stream);
  }
}

TEST_P(Copy, KeepsTheEndsOfRowsAtEveryAlignment) {
  for (const DType dtype : {UInt8, Float16, Float32}) {
    for (const int64_t width :
         {1, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 128, 129, 1001, 4095, 4097}) {
      const Array values = random.values(dtype, {19, width});
      check_copy(poisoned(dtype, values.shape, Style::Padded), place(values), stream);
      check_copy(poisoned(dtype, values.shape), place(values, Style::Padded), stream);
    }
  }
}

// To the CPU, rows of over 128 bytes with at most 64 between them are one run.
TEST_P(Copy, LeavesTheGapsBetweenRowsThatNearlyTouch) {
  for (const int64_t width : {128, 129, 300}) {
    for (const int64_t gap : {1, 64, 65}) {
      const Array values = random.values(UInt8, {5, width + gap});
      const Array before = random.values(UInt8, values.shape);
      const Guarded out = place(before);
      copy(out.slice(1, 0, width), place(values).slice(1, 0, width), stream);
      const auto pasted = [&](int64_t i) {
        const int64_t row = i / (width + gap);
        const int64_t column = i % (width + gap);
        return (column < width ? values : before).at({row, column});
      };
      EXPECT_TRUE(identical(out.read(), Array::of(UInt8, values.shape, pasted)));
    }
  }
}

// The CPU has loops for rows of 16 bytes, of a vector and of 4 KiB.
TEST_P(Copy, SpreadsAndReversesRowsOfEveryLength) {
  if (!on_cpu()) GTEST_SKIP() << "these are the CPU's loops";
  for (const DType dtype : kWidths) {
    for (const int64_t bytes : {8, 16, 32, 48, 64, 80, 144, 4080, 4096}) {
      for (const int64_t width : {bytes / size_of(dtype) + 1, (bytes - 1) / size_of(dtype) + 1}) {
        const Array x = random.values(dtype, {3, width});
        const Array column = random.values(dtype, {3, 1});
        const Guarded out = poisoned(dtype, x.shape, Style::Padded);
        copy(out, place(column), stream);
        EXPECT_TRUE(identical(out.read(), column.expand(x.shape)));
        copy(out, place(x), stream);
        EXPECT_TRUE(identical(out.read(), x));
        copy(out, place(x).slice(1, {}, {}, -1), stream);
        const auto mirrored = [&](int64_t i) { return x.at({i / width, width - 1 - i % width}); };
        EXPECT_TRUE(identical(out.read(), Array::of(dtype, x.shape, mirrored)));
      }
    }
  }
}

TEST_P(Copy, SharesLargeJobsOut) {
  const Array values = random.values(Float32, {700, 901});
  for (const Style style : kStyles) {
    check_copy(poisoned(Float32, values.shape), place(values, style), stream);
  }
  check_copy(poisoned(BFloat16, values.shape), place(values), stream);
}

TEST_P(Copy, TakesRank64) {
  for (const int axes : {12, 13}) {
    Shape shape(kMaxRank, 1);
    for (int d = 0; d < axes; ++d) shape[5 * d] = 2;
    check_copy(poisoned(Int16, shape, Style::Transposed), place(random.values(Int16, shape)),
               stream);
    check_copy(poisoned(Int16, shape), place(random.values(Int16, shape), Style::Transposed),
               stream);
  }
}

TEST_P(Copy, RoundsAndTruncatesAsPyTorchDoes) {
  const auto converted = [&](DType from, DType to, const std::vector<Number>& values) {
    const Guarded dst = poisoned(to, {std::ssize(values)});
    copy(dst, list(from, values), stream);
    return dst.read();
  };
  EXPECT_TRUE(identical(
      converted(Float64, Float16, {65519, 65520, 1 + 0x1p-11 + 0x1p-30, -0.0, 0x1p-24, kNan}),
      Array::list(Float16, {65504, kInf, 1, -0.0, 0x1p-24, kNan})));
  EXPECT_TRUE(identical(converted(Float32, BFloat16, {1 + 0x1p-8, 1 + 0x3p-8, 0x1p-133, kNan}),
                        Array::list(BFloat16, {1, 1 + 0x1p-6, 0x1p-133, kNan})));
  EXPECT_TRUE(identical(converted(Float32, UInt8, {-2.7, 300}), Array::list(UInt8, {254, 44})));
  EXPECT_TRUE(identical(converted(Float32, Int32, {kNan, kInf, 1e20, -2.7}),
                        Array::list(Int32, {INT32_MIN, INT32_MIN, INT32_MIN, -2})));
  EXPECT_TRUE(
      identical(converted(Complex64, Bool, {kNan, -0.0, {0, 1}}), Array::list(Bool, {1, 0, 1})));
}

// The CPU converts through int32 for as long as the numbers fit.
TEST_P(Copy, ConvertsOneLargeNumberAmongSmallOnes) {
  for (const Real large : {0x1p31, -0x1p31, 0x1p31 - 128, -0x1p31 - 256, 0x1p32 + 512, -0x1p62}) {
    for (const auto& [from, to] : {std::pair{Int64, Float32},
                                   {Int64, Float64},
                                   {Float32, Int64},
                                   {Float64, Int64},
                                   {BFloat16, Int64},
                                   {Float64, UInt8}}) {
      Array values = Array::of(from, {700}, [](int64_t i) { return Real(i - 300); });
      values.values[random.pick(std::array{0, 255, 256, 699})] = large;
      check_copy(poisoned(to, values.shape), place(values), stream);
    }
  }
}

TEST_P(Copy, ConvertsRepeatedElementsAndRows) {
  for (const Shape& shape : {Shape{15, 17}, {16, 16}, {700, 3}, {3, 1100}}) {
    for (const Shape& stored : {Shape{1, 1}, {1, shape[1]}, {shape[0], 1}}) {
      const Array values = random.values(Int32, stored);
      const Guarded dst = poisoned(BFloat16, shape, Style::Padded);
      copy(dst, place(values), stream);
      EXPECT_TRUE(identical(dst.read(), values.expand(shape).to(BFloat16))) << describe(dst);
    }
  }
}

TEST_P(Copy, MovesBitsUnchanged) {
  // Random bits include signalling NaNs, which any arithmetic would quieten.
  const Guarded src = place(random.values(Int16, {200, 300}), Style::Transposed);
  for (const DType dtype : {Float16, BFloat16, Bits16}) {
    const Guarded dst = poisoned(Int16, {200, 300});
    copy(View(dst.data(), dtype, dst, dst.device()), View(src.data(), dtype, src, src.device()),
         stream);
    EXPECT_TRUE(identical(dst.read(), src.read()));
  }
}

TEST_P(Copy, Conjugates) {
  for (const DType dtype : kComplexes) {
    for (const auto& [rows, style] :
         {std::pair{40, Style::Dense}, {40, Style::Transposed}, {5301, Style::Transposed}}) {
      const Array values = random.values(dtype, {rows, 56});
      const Guarded src = place(values, style);
      const Guarded dst = poisoned(dtype, values.shape);
      copy(dst, src.conj(), stream);
      EXPECT_TRUE(identical(dst.read(), values.conj()));
      copy(dst.conj(), src.conj(), stream);
      EXPECT_TRUE(identical(dst.read(), values));
      copy(dst.conj(), dst, stream);
      EXPECT_TRUE(identical(dst.read(), values.conj()));
    }
  }
}

TEST_P(Copy, ConjugatesAsItConverts) {
  for (const DType from : kComplexes) {
    const Array values = random.values(from, {5, 77});
    const Guarded src = place(values, Style::Padded);
    for (const DType to : kComplexes) {
      const Guarded dst = poisoned(to, values.shape, Style::Padded);
      copy(dst, src.conj(), stream);
      EXPECT_TRUE(identical(dst.read(), values.conj().to(to))) << from << " to " << to;
    }
  }
}

TEST_P(Copy, ReadsAnOverlappingSourceFirst) {
  const Array values = random.values(Int32, {300, 300});
  const auto moved = [&](const auto& source_of) {
    Array expected = values;
    for_each_element(values.shape, [&](const Shape& at, int64_t i) {
      expected.values[i] = values.at(source_of(at[0], at[1]));
    });
    return expected;
  };
  const Guarded shifted = place(values);
  copy(shifted.slice(1, 1, {}), shifted.slice(1, 0, -1), stream);
  EXPECT_TRUE(identical(shifted.read(),
                        moved([](int64_t i, int64_t j) { return Shape{i, j > 0 ? j - 1 : 0}; })));
  const Guarded turned = place(values);
  copy(turned, turned.permute({1, 0}), stream);
  EXPECT_TRUE(identical(turned.read(), moved([](int64_t i, int64_t j) { return Shape{j, i}; })));
}

TEST_P(Copy, CrossesToAndFromTheHostInAnyLayout) {
  const Stream on_host = new_stream(Device::cpu());
  for (int trial = 0; trial < 60; ++trial) {
    const Shape shape = random.shape(random.between(0, 4), 5000);
    const Array values = random.values(Float32, shape);
    const Guarded host(Float32, shape, any_style(), random, on_host, &values);
    const Guarded device = poisoned(random.coin() ? Float32 : Float16, shape, any_style());
    check_copy(device, host, stream);
    check_copy(Guarded(Float32, shape, any_style(), random, on_host), device, stream);
  }
}

TEST_P(Copy, RejectsBadArgumentsBeforeWriting) {
  const Guarded dst = poisoned(Float32, {2, 3});
  const Guarded src = poisoned(Float32, {2, 3});
  const Device device = dst.device();
  EXPECT_ERROR(ShapeError, "src [3, 2] does not broadcast to dst [2, 3]",
               copy(dst, src.permute({1, 0}), stream));
  EXPECT_ERROR(ShapeError, "does not broadcast", copy(dst, src.unsqueeze(0), stream));
  EXPECT_ERROR(OverlapError, "may share memory",
               copy(dst.select(0, 0).expand({2, 3}), src, stream));
  EXPECT_ERROR(OverlapError, "may share memory", copy(dst.as_strided({2, 3}, {1, 1}), src, stream));
  EXPECT_ERROR(DTypeError, "only be moved unconverted",
               copy(dst, ConstView(src.data(), Bits32, src, device), stream));
  EXPECT_ERROR(ValueError, "pointer is null",
               copy(dst, ConstView(nullptr, Float32, src, device), stream));
  EXPECT_ERROR(
      ValueError, "aligned to 4 bytes",
      copy(dst, ConstView(static_cast<char*>(src.data()) + 1, Float32, src, device), stream));
  EXPECT_ERROR(DeviceError, "on one device",
               copy(dst, ConstView(src.data(), Float32, src, Device::cuda(9)), stream));
  EXPECT_TRUE(dst.is_untouched());
}

}  // namespace
}  // namespace strew::test
