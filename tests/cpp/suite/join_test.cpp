#include "strew/detail/join.h"

#include "check/reference/joins.h"
#include "check/reference/subscripts.h"
#include "support/backend.h"

namespace strew::test {
namespace {

using enum DType;
using enum PadMode;

class Join : public OnEachBackend {
 protected:
  void expect_concatenation(DType dtype, const std::vector<Array>& arrays, int dim, Style style) {
    std::vector<Guarded> placed;
    placed.reserve(arrays.size());
    for (const Array& array : arrays) {
      placed.push_back(place(array, random.one_in(4) ? any_style() : style));
    }
    const Array expected = reference::concatenate(dtype, arrays, dim);
    const Guarded out = poisoned(dtype, expected.shape, style);
    concatenate(out, std::vector<ConstView>(placed.begin(), placed.end()), dim, stream);
    EXPECT_TRUE(identical(out.read(), expected)) << describe(out) << " along " << dim;
  }

  /// Up to `most` on each side, within the reach of any mode. Some sides are cropped.
  std::pair<Shape, Shape> padded_and_before(const Shape& shape, int64_t most) {
    Shape padded;
    Shape before;
    for (const int64_t extent : shape) {
      const auto width = [&] {
        const int64_t widest = std::min(extent - 1, most);
        return random.between(random.one_in(5) ? -(extent - 1) / 2 : 0, widest);
      };
      before.push_back(width());
      padded.push_back(before.back() + extent + width());
    }
    return {padded, before};
  }

  void expect_padding(const Array& x, const Shape& padded, const Shape& before, PadMode mode,
                      Style style) {
    const Guarded out = poisoned(x.dtype, padded, style);
    pad(out, place(x, random.coin() ? style : any_style()), before, {mode, 77}, stream);
    const Array positions = reference::padded_positions(padded, x.shape, before, mode).value();
    EXPECT_TRUE(identical(out.read(), reference::pad(x, positions, 77)))
        << describe(out) << " in mode " << static_cast<int>(mode);
  }

  int trials(int on_a_cpu) const { return on_cpu() ? on_a_cpu : on_a_cpu / 10; }
};
STREW_INSTANTIATE(Join);

TEST_P(Join, ConcatenatesAnyLayoutsAlongAnyDimension) {
  for (int trial = 0; trial < trials(300); ++trial) {
    Shape shape = random.shape(random.between(1, 4), 3000);
    const auto dim = static_cast<int>(random.between(0, std::ssize(shape) - 1));
    const DType dtype = random.pick(kWidths);
    std::vector<Array> arrays;
    for (int64_t i = random.size(3); i > 0; --i) {
      if (random.coin()) shape[dim] = random.between(0, 9);
      arrays.push_back(random.values(dtype, shape));
    }
    expect_concatenation(dtype, arrays, dim, any_style());
  }
}

// The CPU copies a dense part of up to 2 KiB at once, unless two threads share it.
TEST_P(Join, ConcatenatesShortDenseParts) {
  for (const int count : {3, 300}) {
    std::vector<Array> arrays;
    arrays.reserve(count);
    for (int i = 0; i < count; ++i) arrays.push_back(random.values(UInt8, {2047 + i % 3}));
    expect_concatenation(UInt8, arrays, 0, Style::Dense);
  }
}

// The CPU takes 16 parts at a time, in windows of 128 KiB, and cuts the output among its threads.
TEST_P(Join, LosesNothingBetweenBatchesWindowsAndThreads) {
  for (const auto& [count, rows] : {std::pair{15, 1001}, {16, 1001}, {17, 1001}, {3, 30'001}}) {
    const std::vector arrays(count, random.values(Int32, {rows, 7}));
    expect_concatenation(Int32, arrays, 1, Style::Dense);
    expect_concatenation(Int32, arrays, 0, Style::Offset);
  }
  for (const PadMode mode : {Constant, Reflect}) {
    expect_padding(random.values(Int32, {9, 150, 101}), {9, 155, 104}, {0, 2, 1}, mode,
                   Style::Dense);
  }
}

// A GPU takes 28 parts in a launch, or 188 that are runs.
TEST_P(Join, LosesNothingBetweenLaunches) {
  for (const int count : {28, 29, 170}) {
    std::vector<Array> arrays;
    arrays.reserve(count);
    for (int i = 0; i < count; ++i) {
      arrays.push_back(
          random.values(UInt8, {3, count < 100 ? 2 * random.size(11) + 1 : random.size(6)}));
    }
    expect_concatenation(UInt8, arrays, 1, Style::Offset);
  }
  for (const int count : {188, 189, 400}) {
    std::vector<Array> arrays;
    std::vector<Guarded> runs;
    runs.reserve(count);
    for (int i = 0; i < count; ++i) {
      arrays.push_back(random.values(UInt8, {1 + random.size(i % 9)}));
      runs.push_back(
          place(arrays.back(), count == 400 && i == 250 ? Style::Scrambled : Style::Offset));
    }
    const Array expected = reference::concatenate(UInt8, arrays, 0);
    const Guarded out = poisoned(UInt8, expected.shape, Style::Offset);
    concatenate(out, std::vector<ConstView>(runs.begin(), runs.end()), 0, stream);
    EXPECT_TRUE(identical(out.read(), expected)) << count;
  }
  const Array small = random.values(UInt8, {5});
  expect_concatenation(UInt8, {small, random.values(UInt8, {(1 << 20) + 1}), small}, 0,
                       Style::Dense);
}

// A GPU puts tiles of 4 KiB or more together, and reads 16 bytes at once where rows start on those.
TEST_P(Join, LosesNothingWhereWordsRowsAndTilesCutOneAnother) {
  for (const DType dtype : kWidths) {
    for (const int64_t width : {1, 16, 17, 48}) {
      const Array rows = random.values(dtype, {700, 48});
      const Guarded whole = place(rows);
      const Array odd = random.values(dtype, {700, 1});
      const Array cut = Array::of(dtype, {700, width},
                                  [&](int64_t i) { return rows.at({i / width, i % width}); });
      const Guarded out =
          poisoned(dtype, {700, 2 * width + 1}, width == 17 ? Style::Offset : Style::Dense);
      const Guarded between = place(odd);
      const ConstView part = whole.slice(1, 0, width);
      concatenate(out, std::array<ConstView, 3>{part, between, part}, 1, stream);
      EXPECT_TRUE(identical(out.read(), reference::concatenate(dtype, {cut, odd, cut}, 1)))
          << describe(out);
    }
    expect_concatenation(dtype, std::vector(3, random.values(dtype, {20'001})), 0, Style::Dense);
  }
}

TEST_P(Join, ConvertsEachPart) {
  const Array floats = random.values(Float32, {50, 4});
  expect_concatenation(Float32, {floats, floats.to(Int8), floats.to(Float16), floats}, 1,
                       Style::Dense);
}

TEST_P(Join, PadsAndCropsInEveryMode) {
  for (int trial = 0; trial < trials(400); ++trial) {
    const Array x = random.values(random.pick(kWidths), random.shape(random.between(0, 3), 2000));
    const auto [padded, before] = padded_and_before(x.shape, random.coin() ? 3 : 70);
    expect_padding(x, padded, before, static_cast<PadMode>(trial % 4), any_style());
  }
}

// The CPU reverses rows of 32 bytes or more in vectors, and whole pixels of under 16 bytes.
TEST_P(Join, ReflectsRowsAndPixelsOfEverySize) {
  for (const int64_t width : {15, 31, 32, 33, 50}) {
    expect_padding(random.values(UInt8, {2, width + 1}), {2, 2 * width + 1}, {0, width}, Reflect,
                   Style::Dense);
  }
  for (int64_t channels = 2; channels <= (on_cpu() ? 17 : 4); ++channels) {
    const Array x = random.values(UInt8, {2, 23, channels});
    const Guarded out = poisoned(UInt8, {2, 45, channels});
    pad(out, place(x), {0, 22, 0}, {Reflect}, stream);
    const auto positions = reference::padded_positions(shape_of(out), x.shape, {0, 22, 0}, Reflect);
    EXPECT_TRUE(identical(out.read(), reference::pad(x, positions.value(), 0))) << channels;
  }
}

TEST_P(Join, TheBackwardOfAPadSumsWhatRepeatedEachElement) {
  for (int trial = 0; trial < trials(200); ++trial) {
    const Shape shape = random.shape(random.between(1, 3), 500);
    const auto [padded, before] = padded_and_before(shape, 5);
    const auto mode = static_cast<PadMode>(1 + trial % 2);
    const DType dtype = std::array{Float32, BFloat16, Complex64}.at(trial % 3);
    const Array grad = random.exact_values(dtype, padded, Reduce::Sum);
    const Guarded out = poisoned(dtype, shape, any_style());
    detail::pad_backward(out, place(grad, any_style()), before, mode, stream);
    const Array sums = reference::put(
        Array::full(dtype, shape, 0),
        reference::padded_positions(padded, shape, before, mode).value(), grad, {Reduce::Sum});
    EXPECT_TRUE(reference::agree(out.read(), sums, Reduce::Sum)) << describe(out);
  }
}

// From 512 terms on, it sums one dimension after another.
TEST_P(Join, TheBackwardOfAPadRoundsAWideCornerOnce) {
  for (const Shape& before : {Shape{0, 15, 31}, Shape{0, 15, 32}, Shape{9, 130, 20}}) {
    const Shape shape{2, 3, 4};
    const Shape padded{2 + before[0], 2 + before[1], 5 + before[2]};
    const Array grad =
        Array::of(BFloat16, padded, [&](int64_t /*i*/) { return random.between(0, 9); });
    const Guarded out = poisoned(BFloat16, shape, any_style());
    detail::pad_backward(out, place(grad), before, Replicate, stream);
    const Array positions = reference::padded_positions(padded, shape, before, Replicate).value();
    const Array sums =
        reference::put(Array::full(Float32, shape, 0), positions, grad.to(Float32), {Reduce::Sum});
    EXPECT_TRUE(identical(out.read(), sums.to(BFloat16))) << before[2];
  }
}

TEST_P(Join, TheBackwardOfAPadSumsUpToItsLimit) {
  const Guarded out = poisoned(Float16, {2});
  const auto sum = [&](int64_t before) {
    const Guarded one = place(Array::full(Float16, {1}, 1));
    detail::pad_backward(out, one.expand({before + 2}), {before}, Replicate, stream);
  };
  EXPECT_ERROR(UnsupportedError, "2^14", sum(1 << 14));
  EXPECT_TRUE(out.is_untouched());
  sum((1 << 14) - 1);
  EXPECT_TRUE(identical(out.read(), Array::list(Float16, {1 << 14, 1})));
}

TEST_P(Join, RejectsBadArgumentsBeforeWriting) {
  const Guarded out = poisoned(Int8, {3, 8});
  const Guarded x = place(Array::full(Int8, {3, 4}, 1));
  const auto join = [&](std::vector<ConstView> parts) { concatenate(out, parts, 1, stream); };
  EXPECT_ERROR(ShapeError, "shorter", join({x}));
  EXPECT_ERROR(ShapeError, "longer", join({x, x, x}));
  EXPECT_ERROR(ShapeError, "part 1 is [2, 4]", join({x, x.slice(0, 0, 2)}));
  EXPECT_ERROR(OverlapError, "overlaps a part", join({x, out.slice(1, 4, 8)}));
  EXPECT_ERROR(ShapeError, "one rank", pad(out, x, {1}, {}, stream));
  EXPECT_ERROR(ShapeError, "cannot add 4", pad(out, x, {0, 4}, {Reflect}, stream));
  EXPECT_ERROR(ShapeError, "cannot add 5", pad(out, x, {0, -1}, {Wrap}, stream));
  EXPECT_ERROR(ShapeError, "within 2^60", pad(out, x, {0, INT64_MIN}, {}, stream));
  EXPECT_ERROR(ValueError, "overflow", pad(out, x, {0, 4}, {.value = 128}, stream));
  EXPECT_TRUE(out.is_untouched());
}

}  // namespace
}  // namespace strew::test
