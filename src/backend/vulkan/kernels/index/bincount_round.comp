#version 460
// bincount_round: rounds the sums of bincount_exact, and adds them to a float32 table.
//
// Result:    bins that no entry named are not written.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/ieee.glsl"

// The nearest float32 to a sum whose limbs are signed, and have not carried into one another.
uint nearest_to(int64_t sum) {
  const uint flags = load(sum + 8 * kLimbs, 4).x;
  if (flags >= (kPositiveInfinity | kNegativeInfinity)) return kInfinity | 1u << 22;
  if (flags >= kPositiveInfinity) return flags >= kNegativeInfinity ? kInfinity | kSign : kInfinity;
  int64_t carry = 0;
  for (int i = 0; i < kLimbs; ++i) carry = carry + int64_of(load(sum + 8 * i, 8)) >> 32;
  const int sign = carry < 0 ? -1 : 1;

  // The top two limbs of the magnitude, with a last bit that is set if anything below them is.
  uint64_t top = 0;
  int exponent = 0;
  uint below = 0;
  uint further = 0;
  carry = 0;
  for (int i = 0; i < kLimbs; ++i) {
    carry += sign * int64_of(load(sum + 8 * i, 8));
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
  const int64_t bin = int64_t(workgroup() * kWorkgroupSize + gl_LocalInvocationIndex);
  if (bin >= args.bins) return;
  const uint sum = nearest_to(args.sums + bin * (8 * kExactWords));
  const int64_t target = args.table + bin * (4 * args.stride);
  if (sum != kSign) store(target, 4, pack_of(add_floats(load(target, 4).x, sum)));
}
