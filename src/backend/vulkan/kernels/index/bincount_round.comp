#version 460
// bincount_round: rounds exact sums, in limbs or in bands, and adds them to a float32 table.
//
// Result:    bins that no entry named are not written, nor in bands those whose sum is zero.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/ieee.glsl"

int64_t words[kExactWords];

void load_limbs(uint cell) {
  UNROLLED for (int i = 0; i < kExactWords; ++i) {
    words[i] = int64_of(load(args.sums + 8 * (cell * kExactWords + i), 8));
  }
}

void load_bands(uint cell) {
  const int64_t pitch = 8 * args.bins * args.lanes;
  UNROLLED for (int i = 0; i < kLimbs; ++i) words[i] = 0;
  UNROLLED for (int band = 0; band < kBands; ++band) {
    const uvec4 count = load(args.sums + 8 * cell + band * pitch, 8);
    const int shift = band * kBandBits % 32;
    const uvec2 low = unpackUint2x32(uint64_t(count.x) << shift);
    words[band * kBandBits / 32] += int64_t(low.x);
    words[band * kBandBits / 32 + 1] += int64_t(low.y) + (int64_of(count) >> 32 << shift);
  }
  const uvec4 infinities = load(args.sums + 8 * cell + kBands * pitch, 8);
  words[kLimbs] = int64_t((infinities.x != 0 ? kPositiveInfinity : 0) |
                          (infinities.y != 0 ? kNegativeInfinity : 0));
}

// The nearest float32 to a sum whose limbs are signed, and have not carried into one another.
uint nearest_to_words() {
  const uint flags = uint(words[kLimbs]);
  if (flags >= (kPositiveInfinity | kNegativeInfinity)) return kInfinity | 1u << 22;
  if (flags >= kPositiveInfinity) return flags >= kNegativeInfinity ? kInfinity | kSign : kInfinity;
  int64_t carry = 0;
  UNROLLED for (int i = 0; i < kLimbs; ++i) carry = carry + words[i] >> 32;
  const int sign = carry < 0 ? -1 : 1;

  // The top two limbs of the magnitude, with a last bit that is set if anything below them is.
  uint64_t top = 0;
  int exponent = 0;
  uint below = 0;
  uint further = 0;
  carry = 0;
  UNROLLED for (int i = 0; i < kLimbs; ++i) {
    carry += sign * words[i];
    const uint limb = uint(carry);
    carry >>= 32;
    if (limb != 0) {
      top = packUint2x32(uvec2(below | min(further, 1u), limb));
      exponent = 32 * (i - 1) - 149;
    }
    further |= below;
    below = limb;
  }
  if (top == 0) return flags != 0 ? 0 : kSign;
  return nearest_float(top, exponent) | (uint(sign) & kSign);
}

void main() {
  const uint cell = workgroup() * kWorkgroupSize + gl_LocalInvocationIndex;
  const uint lanes = uint(args.lanes);
  if (cell >= uint(args.bins) * lanes) return;
  if (kBanded) {
    load_bands(cell);
  } else {
    load_limbs(cell);
  }
  const uint sum = nearest_to_words();
  const int64_t target = args.table + 4 * (int64_t(cell / lanes) * args.stride +
                                           int64_t(cell % lanes) * args.lane_stride);
  if (sum != kSign) {
    store(target, 4, pack_of(add_floats(load(target, 4).x, sum)));
  } else if (kBanded && load(target, 4).x == kSign) {
    store(args.in_doubt, 4, pack_of(1u));
  }
}
