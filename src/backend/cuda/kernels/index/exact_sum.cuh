// Exact sums of float32, in the `kExactWords` words that gpu/kernels/index.h describes.
#pragma once

#include "backend/cuda/kernels/common/hardware.cuh"
#include "backend/gpu/kernels/index.h"

namespace strew::kernels {

/// A finite float32 is `digits` * 2^(shift - 149).
struct Digits {
  explicit Digits(float value) {
    const auto bits = bit_cast<u32>(value);
    const u32 exponent = (bits >> 23) & 0xff;
    const auto magnitude = static_cast<i32>((bits & 0x7fffff) | (exponent != 0 ? 1U << 23 : 0));
    is_finite = exponent != 0xff;
    shift = max(exponent, 1U) - 1;
    digits = value < 0 ? -magnitude : magnitude;
  }

  bool is_finite;
  u32 shift;
  i64 digits;
};

/// What a value adds, and to which band.
struct BandTerm {
  explicit BandTerm(float value) {
    const Digits x(value);
    band = x.is_finite ? x.shift / kBandBits : kBands;
    const i64 infinities = (value < 0 ? 0 : 1) + (value > 0 ? 0 : i64{1} << 32);
    count = x.is_finite ? x.digits << (x.shift % kBandBits) : infinities;
  }

  u32 band;
  i64 count;
};

/// Adds bands that lie `stride` apart to `kExactWords` zeros.
inline void add_bands(i64* words, const i64* bands, i64 stride) {
#pragma unroll
  for (int band = 0; band < kBands; ++band) {
    const i64 count = bands[band * stride];
    const int shift = band * kBandBits % 32;
    const u64 low = u64{static_cast<u32>(count)} << shift;
    i64* const limb = words + band * kBandBits / 32;
    limb[0] += static_cast<u32>(low);
    limb[1] += static_cast<i64>(low >> 32) + (count >> 32 << shift);
  }
  const i64 infinities = bands[kBands * stride];
  words[kLimbs] = (static_cast<u32>(infinities) != 0 ? kPositiveInfinity : 0) |
                  (infinities >> 32 != 0 ? kNegativeInfinity : 0);
}

/// Adds to a sum in shared memory, whose words are `stride` apart.
inline void add_exactly(u32* words, u32 stride, float value) {
  const Digits x(value);
  u32 flags = bit_cast<u32>(value) != kNegativeZero ? kNotNegativeZero : 0;
  if (!x.is_finite) {
    flags = (value < 0 ? 0 : kPositiveInfinity) | (value > 0 ? 0 : kNegativeInfinity);
  }
  u32* const known = words + kLimbs * stride;
  if ((flags & ~load_fresh(known)) != 0) atomicOr(known, flags);
  if (!x.is_finite) return;

  i64 rest = x.digits << (x.shift % 32);
  u32* limb = words + x.shift / 32 * stride;
  const auto add_limb = [&] {
    const auto low = static_cast<u32>(rest);
    rest = (rest >> 32) + (atomicAdd(limb, low) + low < low ? 1 : 0);
    limb += stride;
  };
  // Most values span two limbs, which the warp then takes in step. The top limb has room for 2^41
  // of the largest values, so a carry never passes it.
  add_limb();
  add_limb();
  while (rest != 0) add_limb();
}

/// The nearest float32 to a sum whose limbs are signed, and have not carried into one another.
inline float round_exactly(const i64* words) {
  const auto flags = static_cast<u32>(words[kLimbs]);
  if (flags > kNotNegativeZero) {
    const auto infinity = bit_cast<float>(0x7f800000U);
    return ((flags & kPositiveInfinity) != 0 ? infinity : 0) -
           ((flags & kNegativeInfinity) != 0 ? infinity : 0);
  }
  i64 carry = 0;
  for (int i = 0; i < kLimbs; ++i) carry = (carry + words[i]) >> 32;
  const int sign = carry < 0 ? -1 : 1;

  // The top two limbs of the magnitude, with a last bit that is set if anything below them is.
  u64 top = 0;
  int scale = 0;
  u32 below = 0;
  u32 further = 0;
  carry = 0;
  for (int i = 0; i < kLimbs; ++i) {
    carry += sign * words[i];
    const auto limb = static_cast<u32>(carry);
    carry >>= 32;
    if (limb != 0) {
      top = (u64{limb} << 32) | below | (further != 0 ? 1 : 0);
      scale = 32 * (i - 1) - 149;
    }
    further |= below;
    below = limb;
  }
  if (top == 0) return flags != 0 ? 0.0F : -0.0F;
  const auto unit = bit_cast<double>(static_cast<u64>(1023 + scale) << 52);
  return static_cast<float>(static_cast<double>(static_cast<float>(top)) * sign * unit);
}

}  // namespace strew::kernels
