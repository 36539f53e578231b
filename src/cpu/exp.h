#pragma once

#include <cmath>

#include "core/element.h"

namespace strew::cpu {

/// e^x within 2 units in the last place, with no branch or call, so that loops over it vectorise.
inline float exponential(float x) {
  constexpr float kUnderflow = -104.0F;
  constexpr float kOverflow = 89.0F;
  constexpr float kRounder = 0x1.8p23F;     // Adding it leaves the nearest integer in the low bits.
  constexpr float kLn2High = 0x1.62e4p-1F;  // Short enough that n * kLn2High is exact.
  constexpr float kLn2Low = 0x1.7f7d1cp-20F;

  // Masked entries are common, and arithmetic that underflows is slow on many processors.
  const bool vanishes = x < kUnderflow;
  const float bounded = bit_cast<float>(
      blend(vanishes, 0, blend(x > kOverflow, bit_cast<u32>(kOverflow), bit_cast<u32>(x))));

  const float rounded = bounded * 0x1.715476p0F + kRounder;
  const float n = rounded - kRounder;
  const float r = (bounded - n * kLn2High) - n * kLn2Low;
  float series = 1.0F / 5040;
  for (const float coefficient : {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F}) {
    series = series * r + coefficient;
  }

  // 2^n in two factors, each of which is a normal number.
  const u32 biased = bit_cast<u32>(rounded) - bit_cast<u32>(kRounder) + 2 * 127;
  const u32 half = biased >> 1;
  const float result =
      series * bit_cast<float>(half << 23) * bit_cast<float>((biased - half) << 23);
  return bit_cast<float>(blend(vanishes, 0, bit_cast<u32>(result)));
}

inline double exponential(double x) { return std::exp(x); }

}  // namespace strew::cpu
