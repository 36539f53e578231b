// Correctly rounded float64 arithmetic, on bits, by the methods of ieee.glsl. RADV divides by way
// of a reciprocal, and a device may flush subnormals.
#if defined(STREW_FLOAT64) && !defined(STREW_IEEE64)
#define STREW_IEEE64

#include "backend/vulkan/kernels/common/ieee.glsl"

const uint64_t kSign64 = 1ul << 63;
const uint64_t kInfinity64 = 0x7fful << 52;
const uint64_t kSmallestNormal64 = 1ul << 52;
/// From 2^-959 up, no subnormal can change a sum.
const uint64_t kTiny64 = 64ul << 52;

double double_of(uint64_t bits) { return packDouble2x32(unpackUint2x32(bits)); }
uint64_t double_bits(double x) { return packUint2x32(unpackDouble2x32(x)); }

/// A finite magnitude as digits * 2^exponent. Unless it is zero, it has all 53 digits.
struct Unpacked {
  uint64_t digits;
  int exponent;
};

Unpacked unpacked(uint64_t bits) {
  const int biased = int(bits >> 52) & 0x7ff;
  const uint64_t digits = (bits & kSmallestNormal64 - 1) | (biased != 0 ? kSmallestNormal64 : 0ul);
  const int lacking = 52 - top_bit(digits);
  return Unpacked(digits << lacking, max(biased, 1) - 1075 - lacking);
}

/// The float64 nearest to `digits` * 2^exponent. `digits` lies in [2^53, 2^63).
uint64_t nearest_double(uint64_t digits, int exponent) {
  const int dropped = max(top_bit(digits) - 52, -1074 - exponent);
  if (dropped > 63) return 0;
  const uint64_t kept = digits >> dropped;
  const uint64_t rounded = kept + ((digits << (64 - dropped) | (kept & 1)) > kSign64 ? 1 : 0);
  return min((uint64_t(min(exponent + dropped + 1074, 2046)) << 52) + rounded, kInfinity64);
}

// A tiny float64 times 2^1074, which is an integer.
double magnified64(uint64_t bits) {
  if ((bits & kInfinity64) != 0) return double_of(bits + (1074ul << 52));
  return double_of(double_bits(double(bits & ~kSign64)) | (bits & kSign64));
}

uint64_t add_doubles(uint64_t a, uint64_t b) {
  if (kKeepsFloat64Subnormals || ((a | b) & ~kSign64) >= kTiny64) {
    precise const double sum = double_of(a) + double_of(b);
    return double_bits(sum);
  }
  const double sum = magnified64(a) + magnified64(b);
  return abs(sum) < double(kSmallestNormal64) ? uint64_t(abs(sum)) | (double_bits(sum) & kSign64)
                                              : double_bits(sum) - (1074ul << 52);
}

uint64_t multiply_doubles(uint64_t a, uint64_t b) {
  precise const double product = double_of(a) * double_of(b);
  const uint64_t sign = (a ^ b) & kSign64;
  if (kKeepsFloat64Subnormals || abs(product) > double_of(kSmallestNormal64)) {
    return double_bits(product) | sign;
  }
  const Unpacked x = unpacked(a);
  const Unpacked y = unpacked(b);
  if (x.digits == 0 || y.digits == 0) return double_bits(product) | sign;
  const uint64_t larger = max(a & ~kSign64, b & ~kSign64);
  if (larger >= kInfinity64) return sign | larger;
  // The top 62 of the 106 digits, and whether any other is set.
  const u64vec2 p = u64vec2(unpackUint2x32(x.digits));
  const u64vec2 q = u64vec2(unpackUint2x32(y.digits));
  const uint64_t low = p.x * q.x;
  const uint64_t middle = p.x * q.y + p.y * q.x + (low >> 32);
  const uint64_t sticky = (uint(middle) & 0xfff | uint(low)) != 0 ? 1 : 0;
  return sign |
         nearest_double((p.y * q.y << 20) + (middle >> 12) | sticky, x.exponent + y.exponent + 44);
}

/// `b` is a positive normal number.
uint64_t divide_doubles(uint64_t a, uint64_t b) {
  const Unpacked x = unpacked(a);
  const Unpacked y = unpacked(b);
  if ((a & kInfinity64) == kInfinity64 || x.digits == 0) return a;
  // The device's quotient is within 256 of these 56 bits, so the remainder fits in 64.
  const uint64_t below = uint64_t(double(x.digits) / double(y.digits) * double(1ul << 55)) - 256;
  const uint64_t rest = (x.digits << 55) - below * y.digits;
  const uint64_t more = rest / y.digits;
  const uint64_t quotient = (below + more) << 1 | (rest != more * y.digits ? 1 : 0);
  return (a & kSign64) | nearest_double(quotient, x.exponent - y.exponent - 56);
}

#endif
