#include <climits>

#include "strew/detail/testing.h"
#include "support/backend.h"
#include "support/reference.h"

namespace strew::test {
namespace {

using enum DType;
using reference::agree;

class Softmax : public OnEachBackend {
 protected:
  // Forward from `narrow` to `wide`, and back.
  void check(DType narrow, DType wide, const Shape& shape, int dim, bool log,
             std::optional<Style> fixed = Style::Dense) {
    const auto style = [&] { return fixed ? *fixed : any_style(); };
    const Array x = random.noise(narrow, shape, 12);
    const Guarded input = place(x, style());
    const Guarded y = poisoned(wide, shape, style());
    SCOPED_TRACE(describe(input) + " along " + std::to_string(dim) + " to " + describe(y) +
                 (log ? ", log" : ""));
    (log ? log_softmax : softmax)(y, input, dim, stream);
    const Array saved = y.read();
    EXPECT_TRUE(agree(saved, reference::softmax(x, dim, log)));

    const Array grad = random.noise(wide, shape, 2);
    const Guarded out = poisoned(narrow, shape, style());
    (log ? log_softmax_backward : softmax_backward)(out, place(grad, style()), y, dim, stream);
    EXPECT_TRUE(agree(out.read(), reference::softmax_backward(grad, saved, dim, log)));
  }
};

STREW_INSTANTIATE(Softmax);

TEST_P(Softmax, TakesEveryFormAndDType) {
  for (const bool log : {false, true}) {
    for (const int dim : {0, 1, 2}) {
      if (skips_cell(log, dim)) continue;
      for (const DType dtype : kFloats) check(dtype, dtype, {45, 90, 12}, dim, log);
      for (const DType dtype : {Float16, BFloat16}) check(dtype, Float32, {45, 90, 12}, dim, log);
    }
    for (const DType dtype : kFloats) check(dtype, dtype, {2, 9001}, 1, log);
    for (const DType dtype : {Float16, BFloat16}) {
      check(dtype, Float32, {2, 9001}, 1, log);
    }
  }
}

TEST_P(Softmax, TakesRowsOfEveryLengthAndAlignment) {
  for (const DType dtype : {BFloat16, Float32}) {
    for (const int64_t length :
         {1,  2,  3,  4,   8,   12,  16,  17,  31,   32,   33,   63,   64,     65,
          77, 80, 81, 160, 161, 197, 512, 513, 1500, 4096, 6144, 6145, 12'289, 50'257}) {
      check(dtype, dtype, {length < 2000 ? 70 : 3, length}, 1, false);
      for (const Style style : {Style::Offset, Style::Padded})
        check(dtype, dtype, {2, length}, 1, false, style);
    }
  }
}

TEST_P(Softmax, TakesRowsThatFillAClusterAndLongerOnes) {
  for (const int64_t length :
       {131'072, 147'456, 147'457, 262'143, 327'680, 327'681, 589'824, 589'825}) {
    check(Float32, Float32, {1, length}, 1, length % 3 == 0);
  }
  check(BFloat16, BFloat16, {2, 262'143}, 1, false);
}

TEST_P(Softmax, TakesManyShortAndManyLongRows) {
  check(Float16, Float16, {70'001, 3}, 1, false);
  check(Float32, Float32, {130, 9001}, 1, false);
  check(BFloat16, BFloat16, {70, 17'001}, 1, true);
  check(Float64, Float64, {128, 10'301}, 1, false);  // Past a block, for a GPU without clusters.
}

TEST_P(Softmax, TakesFewRowsThatNoClusterHolds) { check(Float64, Float64, {5, 420'001}, 1, false); }

TEST_P(Softmax, GivesTheSameBitsWithNoRoomForAClusterOrInPlace) {
  for (const DType dtype : {Float32, Float64}) {
    for (const auto& [shape, dim] :
         {std::pair{Shape{3, 50'257}, 1}, {{1, 140'000}, 1}, {{5000, 32}, 0}, {{3000, 33}, 0}}) {
      const Array values = random.noise(dtype, shape, 12);
      const Guarded x = place(values);
      const Guarded y = poisoned(dtype, shape);
      const Guarded back = poisoned(dtype, shape);
      softmax(y, x, dim, stream);
      softmax_backward(back, x, y, dim, stream);

      detail::cap_clusters(1);
      const Guarded again = place(values);
      softmax(again, again, dim, stream);
      EXPECT_TRUE(identical(again.read(), y.read())) << describe(y);
      softmax_backward(again, x, again, dim, stream);
      EXPECT_TRUE(identical(again.read(), back.read())) << describe(y);
      detail::cap_clusters(INT_MAX);
    }
  }
}

TEST_P(Softmax, TakesColumnsOfEveryLengthAndWidth) {
  for (const int64_t length : {2, 4, 5, 16, 17, 21, 512, 513, 3000}) {
    for (const int64_t width : {2, 3, 16, 33, 100})
      check(Float32, Float32, {2, length, width}, 1, false);
  }
  check(BFloat16, BFloat16, {530, 4200}, 0, true);
  check(Float64, Float64, {20'000, 3}, 0, false);
  for (const int64_t width : {32, 33}) check(Float32, Float32, {17'000, width}, 0, false);
}

TEST_P(Softmax, TakesLinesOnBothSidesOfWhatACpuTileHolds) {
  for (const Shape& rows : {Shape{20, 7},
                            {20, 8},
                            {20, 15},
                            {20, 16},
                            {20, 63},
                            {20, 64},
                            {20, 31},
                            {20, 32},
                            {3, 15},
                            {3, 16},
                            {4, 16},
                            {3, 65'535},
                            {3, 65'536},
                            {4, 65'536},
                            {4, 262'145}}) {
    check(Float32, Float32, rows, 1, random.coin());
  }
  for (const Shape& few : {Shape{40, 9, 7},
                           {40, 8, 8},
                           {3, 5, 15},
                           {3, 5, 17},
                           {7, 999, 4},
                           {2, 64, 1024},
                           {2, 65, 1024}}) {
    check(Float32, Float32, few, 1, random.coin());
    check(BFloat16, BFloat16, few, 1, random.coin());
  }
  for (const Shape& columns :
       {Shape{4096, 20}, {4097, 20}, {5000, 3}, {70'000, 2}, {64, 4097, 4}}) {
    check(BFloat16, BFloat16, columns, static_cast<int>(columns.size()) - 2, random.coin());
  }
  // Two bands of unequal width, both cut into segments.
  if (on_cpu()) check(Float32, Float32, {4097, 257}, 0, false);
}

// A CPU's tile stages only the operands that need it, and puts narrow layers side by side.
TEST_P(Softmax, TakesLayersOfColumnsOfEveryWidthInAnyLayout) {
  for (const int64_t width : {2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 1027}) {
    for (const int64_t length : {3, 4, 5, 65}) {
      const Shape shape{width < 100 ? 90 : 2, length, width};
      check(Float32, Float32, shape, 1, random.coin(), std::nullopt);
      if (!on_cpu()) continue;
      const DType dtype = random.pick(kFloats);
      check(dtype, dtype, shape, 1, random.coin());
      check(BFloat16, Float32, shape, 1, random.coin(), std::nullopt);
    }
  }
}

TEST_P(Softmax, MatchesTheReferenceOnRandomLayouts) {
  for (int trial = 0; trial < 200; ++trial) {
    const Shape shape = random.shape(random.between(1, 8), 6000);
    const DType dtype = random.coin() ? Float32 : Float16;
    check(dtype, dtype, shape, static_cast<int>(random.between(0, std::ssize(shape) - 1)), false,
          std::nullopt);
  }
}

TEST_P(Softmax, SpoilsOnlyRowsWithNoFiniteAnswer) {
  for (const DType dtype : {BFloat16, Float32, Float64}) {
    for (const int64_t length : {1, 31, 256, 1001, 40'000}) {
      Array x = Array::full(dtype, {6, length}, 0);
      const auto at = [&](int64_t row, int64_t column) -> Number& {
        return x.values[row * length + column];
      };
      for (int64_t j = 0; j < length; ++j) {
        at(0, j) = at(3, j) = -kInf;
        at(4, j) = cast(3e38, dtype);
        at(5, j) = cast(-3e38, dtype);
      }
      at(1, length - 1) = kInf;
      at(2, length / 2) = kNan;
      at(3, length - 1) = 5;
      for (const Style style : {Style::Dense, Style::Transposed}) {
        for (const bool log : {false, true}) {
          const Guarded y = poisoned(dtype, x.shape, style);
          (log ? log_softmax : softmax)(y, place(x, style), 1, stream);
          EXPECT_TRUE(agree(y.read(), reference::softmax(x, 1, log))) << describe(y);
        }
      }
    }
  }
}

TEST_P(Softmax, SafeGivesZerosForAMaskedLine) {
  // Short lines, a team's, long ones, and columns.
  for (const auto& [shape, dim] :
       {std::pair{Shape{70, 12}, 1}, {{70, 512}, 1}, {{3, 300'000}, 1}, {{90, 12}, 0}}) {
    Array x = random.noise(Float32, shape, 12);
    for_each_element(shape, [&, along = dim](const Shape& at, int64_t i) {
      if (at[1 - along] < 2 || at[along] % 3 == 0) x.values[i] = -kInf;
      if (at[1 - along] == 1 && at[along] == 5) x.values[i] = kNan;
    });
    reference::Approximation exact = reference::softmax(x, dim, false);
    for_each_element(shape, [&, along = dim](const Shape& at, int64_t i) {
      if (at[1 - along] == 0) exact.values.values[i] = exact.scales[i] = 0;
    });
    const Guarded y = poisoned(Float32, shape);
    safe_softmax(y, place(x), dim, stream);
    EXPECT_TRUE(agree(y.read(), exact)) << describe(y);
  }
}

TEST_P(Softmax, RunsInPlace) {
  for (const Shape& shape : {Shape{50, 70}, Shape{2, 70'001}, Shape{3000, 5}, Shape{9, 1001}}) {
    for (const int dim : {0, 1}) {
      const Array x = random.noise(Float32, shape, 5);
      const Guarded y = place(x);
      softmax(y, y, dim, stream);
      const Array saved = y.read();
      EXPECT_TRUE(agree(saved, reference::softmax(x, dim, false)));
      softmax_backward(y, place(x), y, dim, stream);
      EXPECT_TRUE(agree(y.read(), reference::softmax_backward(x, saved, dim, false)));
    }
  }
}

TEST_P(Softmax, TakesColumnsThatRunBackwardsInEveryOperand) {
  const Array x = random.noise(Float32, {9, 40}, 5);
  const Guarded input = place(x);
  const Guarded y = poisoned(Float32, x.shape);
  softmax(y.slice(0, {}, {}, -1), input.slice(0, {}, {}, -1), 0, stream);
  EXPECT_TRUE(agree(y.read(), reference::softmax(x, 0, false)));
}

TEST_P(Softmax, ReadsABroadcastInput) {
  const Array x = random.noise(Float32, {40, 1}, 5);
  for (const int dim : {0, 1}) {
    const Guarded y = poisoned(Float32, {40, 64});
    softmax(y, place(x).expand({40, 64}), dim, stream);
    EXPECT_TRUE(agree(y.read(), reference::softmax(x.expand({40, 64}), dim, false)));
  }
}

TEST_P(Softmax, RejectsBadArgumentsBeforeWriting) {
  const Guarded out = poisoned(Float16, {4, 6});
  const Guarded x = poisoned(Float16, {4, 6});
  EXPECT_ERROR(DTypeError, "it must be float16", softmax(out, poisoned(Int64, {4, 6}), 1, stream));
  EXPECT_ERROR(DTypeError, "from 16 bits to float32",
               softmax(out, poisoned(Float32, {4, 6}), 1, stream));
  EXPECT_ERROR(DTypeError, "one dtype",
               softmax_backward(out, x, poisoned(Float32, {4, 6}), 1, stream));
  EXPECT_ERROR(ShapeError, "one shape", log_softmax(out, x.permute({1, 0}), 1, stream));
  EXPECT_ERROR(ShapeError, "dim -3 is out of range", softmax(out, x, -3, stream));
  EXPECT_ERROR(OverlapError, "out overlaps x",
               softmax(out.slice(1, 1, 6), out.slice(1, 0, 5), 1, stream));
  EXPECT_TRUE(out.is_untouched());
}

}  // namespace
}  // namespace strew::test
