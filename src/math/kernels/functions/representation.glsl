// The sign, exponent and digits of a Number.
#ifndef STREW_FUNCTIONS_REPRESENTATION
#define STREW_FUNCTIONS_REPRESENTATION

#include "backend/vulkan/kernels/common/exponential.glsl"

#ifdef STREW_FLOAT64
#define NumberBits uint64_t
#define SignedBits int64_t
const int kFractionBits = 52;
const int kExponentBias = 1023;
const double kLeastNormal = 2.2250738585072014e-308lf;

uint64_t to_bits(double x) { return packUint2x32(unpackDouble2x32(x)); }
double from_bits(uint64_t bits) { return packDouble2x32(unpackUint2x32(bits)); }
#else
#define NumberBits uint
#define SignedBits int
const int kFractionBits = 23;
const int kExponentBias = 127;
const float kLeastNormal = 1.17549435082228751e-38;

uint to_bits(float x) { return bits_of(x); }
float from_bits(uint bits) { return as_float(bits); }
#endif

const Number kInf = Number(1) / Number(0);
const Number kNan = Number(0) / Number(0);

const int kNumberBits = 8 * int(kNumberSize);
const NumberBits kSignBit = NumberBits(1) << (kNumberBits - 1);
/// The digit that a normal number does not store.
const NumberBits kLeadingDigit = NumberBits(1) << kFractionBits;
/// From here up, every number is whole.
const Number kAllWhole = Number(kLeadingDigit);

bool is_negative(Number x) { return to_bits(x) >= kSignBit; }

/// Zero or subnormal.
bool is_flushed(Number x) { return abs(x) < kLeastNormal; }
bool is_positive_normal(Number x) { return x >= kLeastNormal && x < kInf; }

Number copy_sign(Number x, Number y) {
  return from_bits((to_bits(x) & ~kSignBit) | (to_bits(y) & kSignBit));
}

/// `x`, negated if the sign bit of `y` is set.
Number flip_sign(Number x, Number y) { return from_bits(to_bits(x) ^ (to_bits(y) & kSignBit)); }

// A normal magnitude is significand * 2^(binary_exponent - kFractionBits).
int binary_exponent(Number x) {
  return int((to_bits(x) & ~kSignBit) >> kFractionBits) - kExponentBias;
}
NumberBits significand(Number x) { return (to_bits(x) & (kLeadingDigit - 1)) | kLeadingDigit; }

/// The inverse of those two. A significand that was rounded up to 2 carries into the exponent.
Number assembled(NumberBits digits, int exponent) {
  return from_bits((NumberBits(uint(exponent + kExponentBias - 1)) << kFractionBits) + digits);
}

/// The leading half of the digits. The product of two such halves is exact without a fused fma.
Number upper_half(Number x) {
  return from_bits(to_bits(x) & ~((NumberBits(1) << (kFractionBits / 2 + 1)) - 1));
}

/// C's ldexp.
Number scale_by_power_of_two(Number x, int n) {
  const int bounded = clamp(n, -5 * kExponentBias / 2, 5 * kExponentBias / 2);
  const int third = bounded / 3;
  precise const Number partly = x * power_of_two(third);
  return copy_sign(times_power_of_two(partly, bounded - third), x);
}

/// An integer that orders numbers, subnormal ones too. Both zeros give 0.
SignedBits ordinal_of(Number x) {
  const SignedBits magnitude = SignedBits(to_bits(x) & ~kSignBit);
  return is_negative(x) ? -magnitude : magnitude;
}

Number next_after(Number x, Number y) {
  const SignedBits from = ordinal_of(x);
  const SignedBits to = ordinal_of(y);
  const SignedBits next = from < to ? from + 1 : from - 1;
  const NumberBits sign_bit = to_bits(next == 0 ? x : Number(next)) & kSignBit;
  const Number moved = from_bits(NumberBits(abs(next)) | sign_bit);
  return isnan(x) || isnan(y) ? kNan : (from == to ? y : moved);
}

#endif
