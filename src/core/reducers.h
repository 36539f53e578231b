// The arithmetic of scatter, on `Wide` types, for every backend.
//
// GPU kernels include this file too, so it uses no standard header.
#pragma once

#include "core/element.h"

namespace strew {

template <typename T>
T infinity() {
  return static_cast<T>(bit_cast<float>(0x7f800000U));
}

template <typename T>
T highest() {
  if constexpr (kNativeFloat<T>) {
    return infinity<T>();
  } else {
    return static_cast<T>((1ULL << (8 * sizeof(T) - 1)) - 1);
  }
}

/// A product that no compiler fuses with a later addition, so that its bits are the same anywhere.
template <typename T>
T rounded_product(T a, T b) {
#ifdef __CUDA_ARCH__
  if constexpr (kSame<T, float>) {
    return __fmul_rn(a, b);
  } else {
    return __dmul_rn(a, b);
  }
#else
  return a * b;
#endif
}

/// GCC 12 fuses the parts of a complex product in a vector loop, whatever its flags say.
template <typename T>
T complex_part(T a, T b) {
  T product = rounded_product(a, b);
#if defined(__GNUC__) && !defined(__clang__)
  asm("" : "+r"(product));
#endif
  return product;
}

/// Whether `b` is further out than `a`, where NaN is furthest.
template <bool kMax, typename T>
bool is_beyond(T b, T a) {
  return (kMax ? b > a : b < a) || (b != b && a == a);
}

/// A GPU takes values in any order, so there -0.0 counts as below +0.0, and a new NaN becomes the
/// one whose bits win in its integer atomics.
template <bool kMax, typename T>
T extreme(T a, T b) {
#ifdef __CUDA_ARCH__
  if constexpr (kNativeFloat<T>) {
    using Bits = Select<sizeof(T) == 4, u32, u64>;
    if (a != a) return a;
    if (b != b) return bit_cast<T>(~Bits{0} >> (kMax ? 1 : 0));
    return kMax ? fmax(a, b) : fmin(a, b);
  }
#endif
  const T further = (kMax ? b > a : b < a) ? b : a;  // One instruction, and no branch.
  return b != b ? b : further;
}

struct Set {
  /// Never part of a result.
  template <typename T>
  static T identity() {
    return {};
  }
  /// Whether `b` takes over from the earlier `a` as the winner.
  template <typename T>
  static bool beats(T /*b*/, T /*a*/) {
    return true;
  }
  template <typename T>
  static T apply(T /*old*/, T value) {
    return value;
  }
};

struct Sum {
  /// -0.0 rather than +0.0, because adding it changes nothing, not even -0.0.
  template <typename T>
  static T identity() {
    if constexpr (kComplex<T>) {
      return {-0.0, -0.0};
    } else {
      return static_cast<T>(-0.0);
    }
  }
  template <typename T>
  static T apply(T a, T b) {
    if constexpr (kComplex<T>) {
      return {a.re + b.re, a.im + b.im};
    } else if constexpr (kNativeFloat<T>) {
      return a + b;
    } else {
      return static_cast<T>(static_cast<u64>(a) + static_cast<u64>(b));
    }
  }
};

struct Prod {
  template <typename T>
  static T identity() {
    return convert<T>(1);
  }
  template <typename T>
  static T apply(T a, T b) {
    if constexpr (kComplex<T>) {
      return {complex_part(a.re, b.re) - complex_part(a.im, b.im),
              complex_part(a.re, b.im) + complex_part(a.im, b.re)};
    } else if constexpr (kNativeFloat<T>) {
      return rounded_product(a, b);
    } else {
      return static_cast<T>(static_cast<u64>(a) * static_cast<u64>(b));
    }
  }
};

struct Min {
  template <typename T>
  static T identity() {
    return highest<T>();
  }
  template <typename T>
  static T apply(T a, T b) {
    return extreme<false>(a, b);
  }
  template <typename T>
  static bool beats(T b, T a) {
    return is_beyond<false>(b, a);
  }
};

struct Max {
  template <typename T>
  static T identity() {
    return -highest<T>() - 1;
  }
  template <typename T>
  static T apply(T a, T b) {
    return extreme<true>(a, b);
  }
  template <typename T>
  static bool beats(T b, T a) {
    return is_beyond<true>(b, a);
  }
};

template <typename T>
bool same_bits(T a, T b) {
  using Bits = Select<sizeof(T) == 4, u32, u64>;
  return bit_cast<Bits>(a) == bit_cast<Bits>(b);
}

/// Whether `x` has the very bits of the identity.
template <typename Op, typename T>
bool is_identity(T x) {
  const T identity = Op::template identity<T>();
  if constexpr (kComplex<T>) {
    return same_bits(x.re, identity.re) && same_bits(x.im, identity.im);
  } else {
    return same_bits(x, identity);
  }
}

/// The mean of `count` values of type T whose sum is `sum`. An integer sum wraps to T first.
template <typename T>
Wide<T> mean_of(Wide<T> sum, i64 count) {
  if constexpr (kComplex<T>) {
    using Part = typename Wide<T>::Part;
    return {mean_of<Part>(sum.re, count), mean_of<Part>(sum.im, count)};
  } else if constexpr (kNativeFloat<Wide<T>>) {
    return sum / static_cast<Wide<T>>(count);
  } else {
    const auto wrapped = convert<i64>(convert<T>(sum));
    return static_cast<Wide<T>>(wrapped / count - (wrapped % count < 0 ? 1 : 0));
  }
}

/// The new value of an element that held `self` and received `count` values, reduced to `total`.
template <typename Op, typename T>
T settle(T self, Wide<T> total, i64 count, bool include_self, bool mean) {
  if (include_self) {
    total = Op::apply(convert<Wide<T>>(self), total);
  } else if constexpr (kSame<Op, Sum>) {
    total = Sum::apply(Wide<T>{}, total);  // A lone -0.0 sums to +0.0.
  }
  if constexpr (kSame<Op, Sum>) {
    if (mean) total = mean_of<T>(total, count + (include_self ? 1 : 0));
  }
  return convert<T>(total);
}

}  // namespace strew
