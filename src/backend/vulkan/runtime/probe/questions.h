// The sums, products and casts that the probe asks of a device, with their right results. These are
// written out, since the calling thread may be flushing subnormals itself.
#pragma once

#include <array>
#include <bit>
#include <limits>
#include <type_traits>

#include "backend/vulkan/kernels/declarations.h"

namespace strew::vulkan {

// NOLINTNEXTLINE(performance-enum-size): an exercise is hashed, so it may have no padding.
enum class Topic : uint64_t { Rounding, Zeros, Specials, Subnormals, HalfSubnormals };

struct Exercise {
  Topic topic;
  kernels::Question question;
  uint64_t answer;
};

template <typename T>
constexpr uint64_t word_of(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>(x);
  } else {
    return x;
  }
}

constexpr Exercise exercise(Topic topic, uint32_t ask, auto a, auto b, auto answer) {
  return {topic, {ask, word_of(a), word_of(b)}, word_of(answer)};
}

/// `T` is float or double.
template <typename T>
constexpr auto exercises_of() {
  using namespace kernels;
  using enum Topic;
  using Range = std::numeric_limits<T>;
  constexpr T kOne = 1;
  constexpr T kZero = 0;
  constexpr T kUlp = Range::epsilon();
  constexpr T kTiniest = Range::denorm_min();
  constexpr T kInfinity = Range::infinity();
  constexpr int64_t kExact = int64_t{1} << Range::digits;
  // Each rounding mode but the right one fails a tie in one direction or the other.
  return std::array{
      exercise(Rounding, kAskSum, kOne, kUlp / 2, kOne),
      exercise(Rounding, kAskSum, 1 + kUlp, kUlp / 2, 1 + 2 * kUlp),
      exercise(Rounding, kAskSum, -1 - kUlp, -kUlp / 2, -1 - 2 * kUlp),
      exercise(Rounding, kAskProduct, 1 + kUlp, T{1.5}, T{1.5} + 2 * kUlp),
      exercise(Rounding, kAskProduct, 1 + 3 * kUlp, T{1.5}, T{1.5} + 4 * kUlp),
      exercise(Rounding, kAskQuotient, T{49}, 49, kOne),
      exercise(Rounding, kAskQuotient, kOne, 3, kOne / 3),
      exercise(Rounding, kAskQuotient, T{-7}, 1'000'003, T{-7} / 1'000'003),
      exercise(Rounding, kAskFromInt64, kExact + 1, 0, static_cast<T>(kExact)),
      exercise(Rounding, kAskFromInt64, kExact + 3, 0, static_cast<T>(kExact + 4)),
      exercise(Rounding, kAskToInt64, T{-0x1.8p40}, 0, -(int64_t{3} << 39)),
      exercise(Rounding, kAskToInt64, T{2.75}, 0, 2),
      exercise(Zeros, kAskSum, -kZero, -kZero, -kZero),
      exercise(Zeros, kAskSum, -kZero, kZero, kZero),
      exercise(Zeros, kAskSum, kOne, -kOne, kZero),
      exercise(Zeros, kAskProduct, -kOne, kZero, -kZero),
      exercise(Specials, kAskIsNan, kInfinity, kInfinity, 1),
      exercise(Specials, kAskIsNan, Range::quiet_NaN(), kOne, 1),
      exercise(Specials, kAskIsNan, kInfinity, kOne, 0),
      exercise(Specials, kAskSum, Range::max(), Range::max(), kInfinity),
      exercise(Specials, kAskProduct, kInfinity, -kOne, -kInfinity),
      exercise(Specials, kAskToInt64, Range::quiet_NaN(), 0, INT64_MIN),
      exercise(Subnormals, kAskSum, kTiniest, 2 * kTiniest, 3 * kTiniest),
      exercise(Subnormals, kAskSum, Range::min(), -kTiniest, Range::min() - kTiniest),
      exercise(Subnormals, kAskProduct, 3 * kTiniest, T{0.5}, 2 * kTiniest),
      exercise(Subnormals, kAskProduct, kTiniest, 1 / kUlp, Range::min()),
      exercise(Subnormals, kAskQuotient, 7 * kTiniest, 2, 4 * kTiniest),
  };
}

inline constexpr auto kFloat32Exercises = exercises_of<float>();
inline constexpr auto kFloat64Exercises = exercises_of<double>();

/// Between float16, by its bits, and float32.
inline constexpr std::array kFloat16Casts{
    exercise(Topic::Rounding, kernels::kAskNarrowed, 0x1.002p0F, 0, 0x3c00),
    exercise(Topic::Rounding, kernels::kAskNarrowed, 0x1.006p0F, 0, 0x3c02),
    exercise(Topic::Subnormals, kernels::kAskNarrowed, 0x1.8p-24F, 0, 0x0002),
    exercise(Topic::Zeros, kernels::kAskWidened, 0x8000, 0, -0.0F),
    exercise(Topic::Specials, kernels::kAskWidened, 0xfc00, 0,
             -std::numeric_limits<float>::infinity()),
    exercise(Topic::HalfSubnormals, kernels::kAskWidened, 0x0001, 0, 0x1p-24F),
    exercise(Topic::HalfSubnormals, kernels::kAskWidened, 0x83ff, 0, -0x1.ff8p-15F),
};

/// Between float32 and float64.
inline constexpr std::array kFloat32Casts{
    exercise(Topic::Rounding, kernels::kAskNarrowed, 0x1.000001p0, 0, 1.0F),
    exercise(Topic::Rounding, kernels::kAskNarrowed, 0x1.000003p0, 0, 0x1.000004p0F),
    exercise(Topic::Subnormals, kernels::kAskNarrowed, 0x1.8p-149, 0, 0x1p-148F),
    exercise(Topic::Zeros, kernels::kAskWidened, -0.0F, 0, -0.0),
    exercise(Topic::Subnormals, kernels::kAskWidened, 0x1p-149F, 0, 0x1p-149),
};

}  // namespace strew::vulkan
