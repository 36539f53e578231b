#include <gtest/gtest.h>

#include <cstring>

#include "core/element.h"
#include "support/reference.h"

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

}  // namespace
}  // namespace strew::test
