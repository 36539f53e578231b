#include "check/reference/counts.h"
#include "support/backend.h"

namespace strew::test {
namespace {

using enum DType;

class Histogram : public OnEachBackend {
 protected:
  void expect_counts(const Array& x, int64_t bins, double low, double high,
                     Style style = Style::Dense) {
    const Guarded out = poisoned(Int64, {bins}, style);
    histogram(out, place(x, style), low, high, stream);
    EXPECT_TRUE(identical(out.read(), reference::histogram(x, bins, low, high)))
        << x.dtype << " in " << bins;
  }
};
STREW_INSTANTIATE(Histogram);

TEST_P(Histogram, PutsValuesOnEdgesWhereTheReferenceDoes) {
  for (int trial = 0; trial < 24; ++trial) {
    const int64_t bins = random.size(7);
    const auto edge = [&](int64_t /*i*/) {
      return -0.3L + random.between(-2, bins + 2) * 1.4L / bins;
    };
    expect_counts(Array::of(kFloats.at(trial % 4), random.shape(random.between(0, 3), 5000), edge),
                  bins, -0.3, 1.1, any_style());
  }
}

// A bin's number takes 1, 2 or 4 bytes, and so does that of the values that have none.
TEST_P(Histogram, NumbersItsLastBinInEachWidth) {
  Array x = random.noise(Float32, {3000}, 1.1);
  x.values[0] = 1;
  for (const int64_t bins : {255, 256, 32767, 32768}) expect_counts(x, bins, -1, 1);
}

TEST_P(Histogram, LeavesOutNanAndInfinitiesAndOrdersSubnormals) {
  const Real tiny = tiniest_of(Float32);
  const Guarded out = poisoned(Float16, {2});
  histogram(out, list(Float32, {kNan, kInf, -kInf, -0.0L, -tiny, tiny, 1}), 0, 1, stream);
  EXPECT_TRUE(identical(out.read(), Array::list(Float16, {2, 1})));
}

// It takes 2^24 values at once, which is also where a count in float32 would stop.
TEST_P(Histogram, CountsExactlyAcrossPieces) {
  constexpr int64_t kRepeats = (1 << 23) + 3;
  const Guarded out = poisoned(Int64, {2});
  histogram(out, list(Float32, {0.7, 0.9}).expand({kRepeats, 2}), 0, 1, stream);
  EXPECT_TRUE(identical(out.read(), Array::list(Int64, {0, 2 * kRepeats})));
}

TEST_P(Histogram, RejectsBadArgumentsBeforeWriting) {
  const Guarded out = poisoned(Int64, {9});
  const Guarded x = list(Float32, {1});
  for (const auto& range : {std::pair(1.0, 1.0), {2, 1}, {1, 1 + 1e-9}, {0, 1e38}, {0, 1e-40}}) {
    EXPECT_ERROR(ValueError, "cannot be cut", histogram(out, x, range.first, range.second, stream));
  }
  EXPECT_ERROR(ShapeError, "has 0 bins", histogram(out.slice(0, 0, 0), x, 0, 1, stream));
  EXPECT_ERROR(DTypeError, "x is int32", histogram(out, list(Int32, {1}), 0, 1, stream));
  EXPECT_TRUE(out.is_untouched());
}

}  // namespace
}  // namespace strew::test
