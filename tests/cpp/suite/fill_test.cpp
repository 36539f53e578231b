#include "support/backend.h"

namespace strew::test {
namespace {

using enum DType;
using Fill = OnEachBackend;
STREW_INSTANTIATE(Fill);

TEST_P(Fill, CoversRandomLayouts) {
  for (int trial = 0; trial < 300; ++trial) {
    const DType dtype = random.pick(kDTypes);
    const Shape shape = random.shape(random.between(0, 7), 20'000);
    const Guarded x = poisoned(dtype, shape, any_style());
    SCOPED_TRACE(describe(x));
    fill(x, 37, stream);
    EXPECT_TRUE(identical(x.read(), Array::full(dtype, shape, 37)));
    zero(x, stream);
    EXPECT_TRUE(identical(x.read(), Array::full(dtype, shape, 0)));
  }
}

TEST_P(Fill, KeepsTheEndsOfRowsAtEveryAlignment) {
  for (const DType dtype : {UInt8, Int16, Float32, Float64}) {
    for (const int64_t width : {3, 4, 5, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 1002}) {
      const Guarded x = poisoned(dtype, {35, width}, Style::Padded);
      fill(x, 37, stream);
      EXPECT_TRUE(identical(x.read(), Array::full(dtype, {35, width}, 37))) << describe(x);
    }
  }
}

TEST_P(Fill, SharesLargeJobsOut) {
  for (const Style style : {Style::Dense, Style::Offset, Style::Padded}) {
    const Guarded x = poisoned(Int16, {700, 1001}, style);
    fill(x, -2, stream);
    EXPECT_TRUE(identical(x.read(), Array::full(Int16, {700, 1001}, -2)));
  }
}

TEST_P(Fill, KeepsEveryBitOfTheValue) {
  const auto filled = [&](DType dtype, const Scalar& value, Number expected) {
    const Guarded x = poisoned(dtype, {9});
    fill(x, value, stream);
    return identical(x.read(), Array::full(dtype, {9}, expected));
  };
  for (const DType dtype : kFloats) EXPECT_TRUE(filled(dtype, -0.0, -0.0));
  EXPECT_TRUE(filled(Int64, (int64_t{1} << 53) + 1, 0x1p53L + 1));
  EXPECT_TRUE(filled(UInt8, -1, 255));
  EXPECT_TRUE(filled(Int8, -2.7, -2));
  EXPECT_TRUE(filled(Bool, 0.1, 1));
  EXPECT_TRUE(filled(Float16, INFINITY, kInf));
  EXPECT_TRUE(filled(Complex128, std::complex(1.0, -2.0), {1, -2}));
}

TEST_P(Fill, TakesRepeatsAndConjugates) {
  const Guarded x = poisoned(Complex64, {4});
  fill(x.conj().expand({3, 4}), std::complex(1.0, 2.0), stream);
  EXPECT_TRUE(identical(x.read(), Array::full(Complex64, {4}, {1, -2})));
}

TEST_P(Fill, ReadsATensorValueWhereverItIs) {
  const Guarded x = list(UInt8, {1, 2, 3, 4});
  fill(x, x.select(0, 2), stream);
  EXPECT_TRUE(identical(x.read(), Array::full(UInt8, {4}, 3)));
  fill(x.expand({2, 4}), place(Array::full(Float32, {}, 300)), stream);
  EXPECT_TRUE(identical(x.read(), Array::full(UInt8, {4}, 44)));
  const double on_host = 7.5;
  fill(x, ConstView(&on_host, Float64, {}), stream);
  EXPECT_TRUE(identical(x.read(), Array::full(UInt8, {4}, 7)));
}

TEST_P(Fill, RejectsValuesOutOfRangeBeforeWriting) {
  const std::vector<std::pair<DType, Scalar>> cases{
      {UInt8, 256},        {UInt8, -1.0},    {Int8, 127.5},
      {Int32, NAN},        {Float16, 65505}, {Float32, 1e39},
      {Int64, UINT64_MAX}, {Int64, 0x1p63},  {Float32, std::complex(1.0, 1.0)}};
  for (const auto& entry : cases) {
    const Guarded x = poisoned(entry.first, {3});
    EXPECT_ERROR(ValueError, "without overflow", fill(x, entry.second, stream));
    EXPECT_TRUE(x.is_untouched());
  }
  const Guarded x = poisoned(Int8, {3});
  EXPECT_ERROR(ShapeError, "its rank must be 0", fill(x, x, stream));
}

}  // namespace
}  // namespace strew::test
