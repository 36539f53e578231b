// The dtypes and how they convert, bit for bit as in core/element.h.
//
// Vulkan lets a device flush subnormal float32, and round to 16 bits either way. So wherever that
// could show, the work is done on integers.
#ifndef STREW_ELEMENT
#define STREW_ELEMENT

#include "backend/vulkan/kernels/common/pack.glsl"

// Macros, so that they can define constants. The digits are each size's logarithm.
#define SIZE_OF(dtype)                                              \
  (1u << ((dtype) < 8        ? 0x11321000u >> 4 * ((dtype) % 8) & 7 \
          : (dtype) < kBits8 ? 0x43232u >> 4 * ((dtype) % 8) & 7    \
                             : (dtype) % kBits8))
#define WIDE_DTYPE(dtype)                                     \
  ((dtype) < kInt32                              ? kInt32     \
   : (dtype) == kFloat16 || (dtype) == kBFloat16 ? kFloat32   \
   : (dtype) == kComplex32                       ? kComplex64 \
                                                 : (dtype))

const uint kSign = 0x80000000u;
const uint kInfinity = 0x7f800000u;

bool is_integral(uint dtype) { return dtype <= kInt64; }
bool is_complex(uint dtype) { return dtype >= kComplex32 && dtype <= kComplex128; }

uint real_dtype(uint dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == kComplex32 ? kFloat16 : (dtype == kComplex64 ? kFloat32 : kFloat64);
}

// The parts of a number. Only a complex one has two.
uint parts_in(uint dtype) { return is_complex(dtype) ? 2 : 1; }
uvec4 part_of(uint dtype, uvec4 x, uint i) { return element(x, SIZE_OF(real_dtype(dtype)), i); }
void set_part(uint dtype, inout uvec4 x, uint i, uvec4 part) {
  insert(x, SIZE_OF(real_dtype(dtype)), i, part);
}

float as_float(uint bits) { return uintBitsToFloat(bits); }
uint bits_of(float x) { return floatBitsToUint(x); }

#ifdef STREW_FLOAT64
double as_double(uvec4 bits) { return packDouble2x32(bits.xy); }
uvec4 pack_of(double x) { return uvec4(unpackDouble2x32(x), 0, 0); }

const double kTwoTo149 = 7.1362384635297994053e44lf;
#endif

int64_t integer_of(uint dtype, uvec4 bits) {
  if (dtype == kInt64) return int64_of(bits);
  if (dtype == kBool) return bits.x != 0 ? 1 : 0;
  if (dtype == kInt8 || dtype == kInt16)
    return bitfieldExtract(int(bits.x), 0, 8 << int(dtype % 2));
  return int(bits.x);
}

uvec4 wrap_integer(uint dtype, int64_t n) {
  if (dtype == kBool) return pack_of(n != 0 ? 1u : 0u);
  return element(pack_of(n), SIZE_OF(dtype), 0);
}

/// The float32 of the float16 in the low half of `bits`.
uint widen_half(uint bits) {
  const uint wide = bits_of(unpackHalf2x16(bits).x);
  if (kKeepsFloat16Subnormals || (bits & 0x7c00) != 0) return wide;
  return bits_of(float(bits & 0x3ff) * 5.9604644775390625e-8) | (bits << 16 & kSign);
}

/// The float32 that a float of up to 32 bits stands for.
uint widen_float(uint dtype, uint bits) {
  if (dtype == kFloat16) return widen_half(bits);
  return dtype == kBFloat16 ? bits << 16 : bits;
}

/// Rounds a float32 to `dtype`, with ties to even.
uint narrow_float(uint dtype, uint bits) {
  if (dtype == kFloat32) return bits;
  const uint magnitude = bits & ~kSign;
  if (dtype == kBFloat16) {
    return isnan(as_float(bits)) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
  // The last bit of `unit` is worth the last bit of the result, so the addition does the rounding.
  const uint capped = min(magnitude, 0x47800000u);
  const uint unit = max(capped & kInfinity, 0x38800000u) + (13 << 23);
  const uint digits = bits_of(as_float(capped) + as_float(unit)) - unit;
  const uint finite = digits + (unit >> 13) - (126 << 10);
  return (magnitude > kInfinity ? 0x7e00 : finite) | (bits >> 16 & 0x8000);
}

// NaN and values out of range give the lowest integer, as x86 does.
#define TRUNCATED(x, dtype)                                                                      \
  wrap_integer(dtype, dtype == kInt64 || dtype == kUInt8                                         \
                          ? int64_t(abs(x) < 9223372036854775808.0 ? x : -9223372036854775808.0) \
                          : int64_t(int(abs(x) < 2147483648.0 ? x : -2147483648.0)))

uvec4 convert_real(uint to, uint from, uvec4 bits) {
  if (to == from) return bits;
  uint single;
  if (is_integral(from)) {
    const int64_t n = integer_of(from, bits);
    if (is_integral(to)) return wrap_integer(to, n);
#ifdef STREW_FLOAT64
    if (to == kFloat64) return pack_of(double(n));
#endif
    single = bits_of(from == kInt64 ? float(n) : float(int(n)));
#ifdef STREW_FLOAT64
  } else if (from == kFloat64) {
    const double x = as_double(bits);
    if (to == kBool) return pack_of((bits.x | bits.y << 1) != 0 ? 1u : 0u);
    if (is_integral(to)) return TRUNCATED(x, to);
    const double units = abs(x) * kTwoTo149;
    // Without AVX-512, the roundEven of lavapipe 22.3 rounds a float64 tie towards zero.
    const uint whole = uint(min(units, 8388608.0));
    const double rest = units - double(whole);
    const uint nearest = whole + (rest > 0.5 || (rest == 0.5 && (whole & 1) != 0) ? 1u : 0u);
    single = units < 8388608.0 ? nearest | (bits.y & kSign) : bits_of(float(x));
#endif
  } else {
    single = widen_float(from, bits.x);
    if (to == kBool) return pack_of(single << 1 != 0 ? 1u : 0u);
    if (is_integral(to)) return TRUNCATED(as_float(single), to);
#ifdef STREW_FLOAT64
    if (to == kFloat64) {
      if ((single & kInfinity) != 0) return pack_of(double(as_float(single)));
      return pack_of(double(single & ~kSign) * (1 / kTwoTo149)) | uvec4(0, single & kSign, 0, 0);
    }
#endif
  }
  return pack_of(narrow_float(to, single));
}

/// PyTorch's cast. 16-bit floats are reached through float32.
uvec4 convert(uint to, uint from, uvec4 bits) {
  if (to == from) return bits;
  const uint parts = to == kBool ? parts_in(from) : min(parts_in(to), parts_in(from));
  uvec4 result = uvec4(0);
  UNROLLED for (uint i = 0; i < parts; ++i) {
    set_part(to, result, to == kBool ? 0 : i,
             convert_real(real_dtype(to), real_dtype(from), part_of(from, bits, i)));
  }
  return result;
}

// The casts to and from WIDE_DTYPE. Every call is inlined, and these are far less to compile.
uvec4 widened(uint dtype, uvec4 bits) {
  if (SIZE_OF(real_dtype(dtype)) >= 4) return bits;
  if (is_integral(dtype)) return pack_of(uint(integer_of(dtype, bits)));
  if (dtype == kComplex32) return uvec4(widen_half(bits.x), widen_half(bits.x >> 16), 0, 0);
  return pack_of(widen_float(dtype, bits.x));
}

uvec4 rounded(uint dtype, uvec4 wide) {
  if (SIZE_OF(real_dtype(dtype)) >= 4) return wide;
  if (is_integral(dtype)) return wrap_integer(dtype, int(wide.x));
  const uint imaginary = dtype == kComplex32 ? narrow_float(kFloat16, wide.y) : 0;
  return pack_of(narrow_float(real_dtype(dtype), wide.x) | imaginary << 16);
}

/// Flips the sign bit of the imaginary part, if there is one and `wanted` is 1.
uvec4 conjugate_if(bool wanted, uint dtype, uvec4 bits) {
  if (is_complex(dtype)) bits[(SIZE_OF(dtype) / 4 + 3) % 4] ^= uint(wanted) << 31;
  return bits;
}

uvec4 convert_pack(uint to, uint from, uint count, uvec4 pack, bool conjugate) {
  if (to == from && !is_complex(to)) return pack;
  uvec4 result = uvec4(0);
  UNROLLED for (uint i = 0; i < count; ++i) {
    const uvec4 converted = convert(to, from, element(pack, SIZE_OF(from), i));
    insert(result, SIZE_OF(to), i, conjugate_if(conjugate, to, converted));
  }
  return result;
}

#endif
