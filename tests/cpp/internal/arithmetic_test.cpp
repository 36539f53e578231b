#include <gtest/gtest.h>

#include <cstring>

#include "cpu/exp.h"
#include "support/array.h"

namespace strew::test {
namespace {

// Every value of T, each midpoint between two of them, and the floats on either side of those.
template <typename T>
void check_every_rounding(DType dtype) {
  const auto value_of = [&](T element) {
    return decode(reinterpret_cast<const std::byte*>(&element), dtype);
  };
  Array actual{dtype, {}, {}};
  Array expected = actual;
  for (u32 bits = 0; bits <= 0xffff; ++bits) {
    const T element{static_cast<u16>(bits)};
    const float exact = to_float(element);
    actual.values.emplace_back(exact);
    expected.values.push_back(value_of(element));

    const float middle = exact + (exact - to_float(T{static_cast<u16>(bits - 1)})) / 2;
    for (const float x :
         {exact, middle, std::nextafter(middle, 0.0F), std::nextafter(middle, 2 * middle)}) {
      actual.values.push_back(value_of(convert<T>(x)));
      expected.values.push_back(cast(x, dtype));
    }
  }
  EXPECT_TRUE(identical(actual, expected));
}

TEST(Convert, RoundsEveryFloat16) { check_every_rounding<Half>(DType::Float16); }
TEST(Convert, RoundsEveryBFloat16) { check_every_rounding<BFloat16>(DType::BFloat16); }

TEST(Exponential, IsWithinTwoUnitsInTheLastPlace) {
  double worst = 0;
  for (int step = -1'100'000; step < 887'000; ++step) {
    const float x = static_cast<float>(step) * 1e-4F;
    const double exact = std::exp(double{x});
    const double unit = std::ldexp(1.0, std::max(std::ilogb(exact), -126) - 23);
    worst = std::max(worst, std::abs(cpu::exponential(x) - exact) / unit);
  }
  EXPECT_LE(worst, 2);
  EXPECT_EQ(cpu::exponential(-INFINITY), 0);
  EXPECT_EQ(cpu::exponential(200.0F), INFINITY);
  EXPECT_TRUE(std::isnan(cpu::exponential(NAN)));
}

}  // namespace
}  // namespace strew::test
