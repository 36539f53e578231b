// The arithmetic that is written for vectors, on each target that the machine can run.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "backend/cpu/kernels/casts.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/vectors_test.cpp"
#include <hwy/foreach_target.h>
// Must come after foreach_target.h.
#include "backend/cpu/kernels/exp-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::cpu::HWY_NAMESPACE {
namespace {

template <typename T>
void exponentiate(std::vector<T>& numbers) {
  for (size_t i = 0; i < numbers.size(); i += kLanes<T>) {
    store(exponential<T>(load(&numbers[i])), &numbers[i]);
  }
}

void exp_floats(std::vector<float>& numbers) { exponentiate(numbers); }
void exp_doubles(std::vector<double>& numbers) { exponentiate(numbers); }

}  // namespace
}  // namespace strew::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strew::cpu {
namespace {

HWY_EXPORT(exp_floats);
HWY_EXPORT(exp_doubles);

class EachTarget : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};
INSTANTIATE_TEST_SUITE_P(On, EachTarget, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& test) { return hwy::TargetName(test.param); });

// Over both ends of the range and what lies past them.
template <typename T>
void check_exp(void (*exp)(std::vector<T>&), T reach, double most_units) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> x{0, NAN, INFINITY, -INFINITY, Limits::max(), Limits::lowest(), Limits::min()};
  constexpr int kCount = 1 << 20;
  while (x.size() < kCount) x.push_back(reach * (2 * static_cast<T>(x.size()) / kCount - 1));
  std::vector<T> y = x;
  exp(y);
  EXPECT_EQ(y[0], 1);
  EXPECT_TRUE(std::isnan(y[1]));
  long double worst = 0;
  for (int i = 2; i < kCount; ++i) {
    const long double exact = std::exp(static_cast<long double>(x[i]));
    if (exact > Limits::max() || exact == 0) {
      ASSERT_EQ(y[i], static_cast<T>(exact)) << x[i];
      continue;
    }
    const int exponent = std::max(std::ilogb(exact) + 1, Limits::min_exponent);
    const long double units = std::abs(y[i] - exact) / std::ldexp(1.0L, exponent - Limits::digits);
    if (!(units <= worst)) worst = units;
    ASSERT_FALSE(std::isnan(units)) << x[i];
  }
  EXPECT_LE(worst, most_units);
}

TEST_P(EachTarget, TheFloatExponentialIsWithinThreeUnitsInTheLastPlace) {
  check_exp<float>(HWY_DYNAMIC_DISPATCH(exp_floats), 110, 3);
}

TEST_P(EachTarget, TheDoubleExponentialIsWithinTwoUnitsInTheLastPlace) {
  check_exp<double>(HWY_DYNAMIC_DISPATCH(exp_doubles), 760, 2);
}

// Every value of T, and the floats at and around each midpoint between two of them.
template <typename T>
void check_conversions(DType dtype) {
  const auto same = [](float a, float b) {
    return bit_cast<u32>(a) == bit_cast<u32>(b) || (std::isnan(a) && std::isnan(b));
  };
  std::vector<u16> all(1 << 16);
  std::iota(all.begin(), all.end(), 0);
  std::vector<float> floats(all.size());
  casts_for(DType::Float32, dtype, false).last(floats.data(), all.data(), std::ssize(all));
  for (const u16 bits : all) {
    const float exact = to_float(T{bits});
    ASSERT_TRUE(same(floats[bits], exact)) << bits;
    const float middle = exact + (exact - to_float(T{static_cast<u16>(bits - 1)})) / 2;
    floats.insert(floats.end(), {middle, std::nextafter(middle, 0.0F),
                                 std::nextafter(middle, 2 * middle), bit_cast<float>(~u32{bits})});
  }
  std::vector<T> rounded(floats.size());
  casts_for(dtype, DType::Float32, false).last(rounded.data(), floats.data(), std::ssize(floats));
  for (size_t i = 0; i < floats.size(); ++i) {
    ASSERT_TRUE(same(to_float(rounded[i]), to_float(convert<T>(floats[i])))) << floats[i];
  }
}

TEST_P(EachTarget, ConvertsEveryFloat16) { check_conversions<Half>(DType::Float16); }
TEST_P(EachTarget, ConvertsEveryBFloat16) { check_conversions<BFloat16>(DType::BFloat16); }

}  // namespace
}  // namespace strew::cpu
#endif
