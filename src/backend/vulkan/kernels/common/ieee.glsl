// Correctly rounded float32 arithmetic, on bits. Vulkan promises neither subnormals nor an exact
// quotient, and a repeatable result must have the CPU's bits.
#ifndef STREW_IEEE
#define STREW_IEEE

#include "backend/vulkan/kernels/common/element.glsl"

/// From 2^-95 up, a float32 is a multiple of 2^-118, and no subnormal can change its sum.
const uint kTiny = 32u << 23;
const uint kSmallestNormal = 1u << 23;

/// Whether `bits` are tiny, but not zero.
bool is_tiny(uint bits) { return (bits & ~kSign) - 1 < kTiny - 1; }
bool is_finite(uint bits) { return (bits & kInfinity) != kInfinity; }

// A finite magnitude is digits * 2^exponent.
uint digits_of(uint bits) {
  return (bits & kSmallestNormal - 1) | min(bits & kInfinity, kSmallestNormal);
}
int exponent_of(uint bits) { return int(max(bits >> 23 & 0xff, 1u)) - 150; }

// Mesa 26.2's lavapipe turns a plain test of the bits into a comparison of floats, which it
// flushes.
bool is_zero(uint bits) { return digits_of(bits) == 0; }

int top_bit(uint64_t n) {
  const uvec2 halves = unpackUint2x32(n);
  return halves.y != 0 ? 32 + findMSB(halves.y) : findMSB(halves.x);
}

/// The float32 nearest to `digits` * 2^exponent. `digits` is not zero.
uint nearest_float(uint64_t digits, int exponent) {
  const int dropped = max(top_bit(digits) - 23, -149 - exponent);
  if (dropped > 63) return 0;
  const uint kept = uint(dropped > 0 ? digits >> dropped : digits << -dropped);
  const uint64_t rest = dropped > 0 ? digits << (64 - dropped) : 0ul;
  const uint rounded = kept + ((rest | (kept & 1)) > 1ul << 63 ? 1 : 0);
  return min((uint(min(exponent + dropped + 149, 254)) << 23) + rounded, kInfinity);
}

// A tiny float32 times 2^149, which is an integer.
float magnified(uint bits) {
  if ((bits & kInfinity) != 0) return as_float(bits + (149u << 23));
  return as_float(bits_of(float(bits & ~kSign)) | (bits & kSign));
}

/// Exact unless `is_tiny(a | b)`.
uint add_quickly(uint a, uint b) {
  precise const float sum = as_float(a) + as_float(b);
  return bits_of(sum);
}

uint add_floats(uint a, uint b) {
  if (!is_tiny(a | b)) return add_quickly(a, b);
  const float sum = magnified(a) + magnified(b);
  return abs(sum) < kSmallestNormal ? uint(abs(sum)) | (bits_of(sum) & kSign)
                                    : bits_of(sum) - (149u << 23);
}

uint multiply_floats(uint a, uint b) {
  precise const float product = as_float(a) * as_float(b);
  const uint sign = (a ^ b) & kSign;
  // SPIRV-Cross writes the product as fma(a, b, 0), which turns -0.0 into +0.0.
  if (abs(product) > as_float(kSmallestNormal) || is_zero(a) || is_zero(b)) {
    return bits_of(product) | sign;
  }
  if (!is_finite(a) || !is_finite(b)) return sign | max(a & ~kSign, b & ~kSign);
  return sign |
         nearest_float(uint64_t(digits_of(a)) * digits_of(b), exponent_of(a) + exponent_of(b));
}

/// `b` is a positive normal number.
uint divide_floats(uint a, uint b) {
  if (!is_finite(a) || is_zero(a)) return a;
  const int lacking = 23 - findMSB(digits_of(a));
  const uint dividend = digits_of(a) << lacking;
  const uint divisor = digits_of(b);
  // The device's quotient is within 64 of these 27 bits, so the remainder fits in 32.
  const uint below = uint(float(dividend) / float(divisor) * 67108864.0) - 64;
  const uint rest = (dividend << 26) - below * divisor;
  const uint quotient = (below + rest / divisor) << 1 | min(rest % divisor, 1u);
  return (a & kSign) | nearest_float(quotient, exponent_of(a) - lacking - exponent_of(b) - 27);
}

#endif
