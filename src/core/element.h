// The C++ type of each dtype, and the one definition of how they convert.
//
// GPU kernels include this file too, so it uses no standard header.
#pragma once

namespace strew {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;

/// Any byte but zero is true.
struct Bool {
  u8 byte;
};

struct Half {
  u16 bits;
};

struct BFloat16 {
  u16 bits;
};

#ifdef __CUDACC__
#define STREW_COMPLEX_ALIGNMENT(T) (2 * sizeof(T))  // One load, one store.
#else
#define STREW_COMPLEX_ALIGNMENT(T) alignof(T)  // As std::complex.
#endif

template <typename T>
struct alignas(STREW_COMPLEX_ALIGNMENT(T)) Complex {
  using Part = T;
  T re, im;
};

template <typename A, typename B>
inline constexpr bool kSame = false;
template <typename A>
inline constexpr bool kSame<A, A> = true;

template <bool kFirst, typename A, typename B>
struct Selection {
  using Type = A;
};
template <typename A, typename B>
struct Selection<false, A, B> {
  using Type = B;
};
template <bool kFirst, typename A, typename B>
using Select = typename Selection<kFirst, A, B>::Type;

template <typename T>
inline constexpr bool kComplex = false;
template <typename T>
inline constexpr bool kComplex<Complex<T>> = true;

template <typename T>
inline constexpr bool kNativeFloat = kSame<T, float> || kSame<T, double>;
template <typename T>
inline constexpr bool kShortFloat = kSame<T, Half> || kSame<T, BFloat16>;

/// The type that arithmetic on T is done in. It holds every T exactly.
template <typename T>
using Wide =
    Select<kShortFloat<T>, float,
           Select<kSame<T, Complex<Half>>, Complex<float>, Select<(sizeof(T) < 4), i32, T>>>;

template <typename To, typename From>
To bit_cast(const From& from) {
  return __builtin_bit_cast(To, from);
}

#ifdef __CUDA_ARCH__
inline float to_float(Half x) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(x.bits));
  return result;
}

inline Half to_half(float x) {
  Half result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(x));
  return result;
}
#else
/// `condition ? a : b` as bit operations, which keeps a loop of conversions vectorisable.
inline u32 blend(bool condition, u32 a, u32 b) {
  const u32 mask = 0U - static_cast<u32>(condition);
  return (a & mask) | (b & ~mask);
}

inline float to_float(Half x) {
  const u32 magnitude = x.bits & 0x7fffU;
  const u32 rebiased = (magnitude << 13) + ((127 - 15) << 23);
  const u32 subnormal = bit_cast<u32>(static_cast<float>(static_cast<i32>(magnitude)) * 0x1p-24F);
  const u32 finite = blend(magnitude < 0x400, subnormal, rebiased);
  const u32 sign = (x.bits & 0x8000U) << 16;
  return bit_cast<float>(sign | blend(magnitude >= 0x7c00, rebiased | 0x7f800000, finite));
}

inline Half to_half(float x) {
  const i32 magnitude = bit_cast<i32>(x) & 0x7fffffff;
  const u32 bits = magnitude;
  const u32 normal = (bits - ((127 - 15) << 23) + 0xfff + ((bits >> 13) & 1)) >> 13;
  // The last bit of 0.5f is worth 2^-24, the smallest half, so the addition does the rounding.
  const u32 subnormal = bit_cast<u32>(bit_cast<float>(bits) + 0.5F) - bit_cast<u32>(0.5F);
  u32 result = blend(magnitude < 0x38800000, subnormal, normal);
  result = blend(magnitude >= 0x47800000, 0x7c00, result);
  result = blend(magnitude > 0x7f800000, 0x7e00, result);
  return {static_cast<u16>(result | ((bit_cast<u32>(x) >> 16) & 0x8000))};
}
#endif

inline float to_float(BFloat16 x) { return bit_cast<float>(u32{x.bits} << 16); }

inline BFloat16 to_bfloat16(float x) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  BFloat16 result;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result.bits) : "f"(x));
  return result;
#else
  const u32 bits = bit_cast<u32>(x);
  return {static_cast<u16>(x != x ? 0x7fc0 : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16)};
#endif
}

/// Truncates. NaN and values out of range give the lowest Int, as x86 does.
template <typename Int, typename Float>
Int truncate(Float x) {
  constexpr u64 kLimit = 1ULL << (8 * sizeof(Int) - 1);
  const auto limit = static_cast<Float>(kLimit);
  return static_cast<Int>(x > -limit && x < limit ? x : -limit);
}

/// PyTorch's cast. 16-bit floats are reached through float32, with ties to even.
template <typename To, typename From>
To convert(From x) {
  if constexpr (kSame<To, From>) {
    return x;
  } else if constexpr (kSame<From, Bool>) {
    return convert<To>(i32{x.byte != 0});
  } else if constexpr (kShortFloat<From>) {
    return convert<To>(to_float(x));
  } else if constexpr (kComplex<From> && kComplex<To>) {
    return {convert<typename To::Part>(x.re), convert<typename To::Part>(x.im)};
  } else if constexpr (kComplex<From> && kSame<To, Bool>) {
    return {static_cast<u8>(convert<Bool>(x.re).byte | convert<Bool>(x.im).byte)};
  } else if constexpr (kComplex<From>) {
    return convert<To>(x.re);
  } else if constexpr (kComplex<To>) {
    return {convert<typename To::Part>(x), {}};
  } else if constexpr (kSame<To, Bool>) {
    return {x != 0};
  } else if constexpr (kSame<To, Half>) {
    return to_half(static_cast<float>(x));
  } else if constexpr (kSame<To, BFloat16>) {
    return to_bfloat16(static_cast<float>(x));
  } else if constexpr (kNativeFloat<From> && (kSame<To, i64> || kSame<To, u8>)) {
    return static_cast<To>(truncate<i64>(x));
  } else if constexpr (kNativeFloat<From> && !kNativeFloat<To>) {
    return static_cast<To>(truncate<i32>(x));
  } else {
    return static_cast<To>(x);  // NOLINT(bugprone-signed-char-misuse): i8 is a number.
  }
}

/// Flips the sign bit of the imaginary part, if there is one.
template <typename T>
T conjugate(T x) {
  if constexpr (kSame<T, Complex<Half>>) {
    x.im.bits ^= 0x8000U;
  } else if constexpr (kSame<T, Complex<float>>) {
    x.im = bit_cast<float>(bit_cast<u32>(x.im) ^ (1U << 31));
  } else if constexpr (kSame<T, Complex<double>>) {
    x.im = bit_cast<double>(bit_cast<u64>(x.im) ^ (1ULL << 63));
  }
  return x;
}

}  // namespace strew
