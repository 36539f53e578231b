// The vector exponential. With x = n ln 2 + r, it is 2^n times a polynomial in r.
#if defined(STREW_CPU_KERNELS_EXP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef STREW_CPU_KERNELS_EXP_INL_H
#undef STREW_CPU_KERNELS_EXP_INL_H
#else
#define STREW_CPU_KERNELS_EXP_INL_H
#endif

#include <limits>

#include "backend/cpu/kernels/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::cpu::HWY_NAMESPACE {

template <typename T>
struct ExpConstants;

template <>
struct ExpConstants<float> {
  static constexpr int kBoost = 25;
  static constexpr float kUnderflow = -104;
  static constexpr float kOverflow = 89;
  // The first part is short enough that its product with n is exact.
  static constexpr std::array kLn2{0x1.62e4p-1F, 0x1.7f7d1cp-20F};
  // Fitted for the least greatest relative error, from the highest power down.
  static constexpr std::array kPolynomial{0x1.0fa7d8p-7F, 0x1.573ad0p-5F, 0x1.555a6ep-3F,
                                          0x1.fffdc4p-2F, 0x1.fffff6p-1F, 1.0F};
};

template <>
struct ExpConstants<double> {
  static constexpr int kBoost = 55;
  static constexpr double kUnderflow = -746;
  static constexpr double kOverflow = 710;
  static constexpr std::array kLn2{0x1.62e42feep-1, 0x1.a39ef35793c76p-33};
  static constexpr std::array kPolynomial{1.0 / 6227020800,
                                          1.0 / 479001600,
                                          1.0 / 39916800,
                                          1.0 / 3628800,
                                          1.0 / 362880,
                                          1.0 / 40320,
                                          1.0 / 5040,
                                          1.0 / 720,
                                          1.0 / 120,
                                          1.0 / 24,
                                          1.0 / 6,
                                          0.5,
                                          1.0,
                                          1.0};
};

/// What `boosted_exp` multiplies by, so that no result is subnormal. Arithmetic on those is a
/// hundred times slower on some processors.
template <typename T>
inline constexpr T kBoost = static_cast<T>(u64{1} << ExpConstants<T>::kBoost);

/// e^x * 2^shift, which must be a normal number unless e^x rounds to zero.
template <typename T>
HWY_INLINE Vector<T> shifted_exp(Vector<T> x, Vector<T> shift) {
  using Constants = ExpConstants<T>;
  constexpr int kFraction = std::numeric_limits<T>::digits - 1;
  const Floats<T> d;
  const hn::RebindToUnsigned<Floats<T>> words;
  // Adding this rounds to an integer, and leaves the exponent field of 2^(n + shift) in the low
  // bits.
  constexpr T kRounder = (u64{3} << (kFraction - 1)) + std::numeric_limits<T>::max_exponent - 1;
  const auto rounder = hn::Add(hn::Set(d, kRounder), shift);

  const auto vanishes = hn::Lt(x, hn::Set(d, Constants::kUnderflow));
  x = hn::IfThenZeroElse(vanishes, x);
  const auto rounded = hn::MulAdd(x, hn::Set(d, static_cast<T>(0x1.71547652b82fep0)), rounder);
  const auto n = hn::Sub(rounded, rounder);
  for (const T part : Constants::kLn2) x = hn::NegMulAdd(n, hn::Set(d, part), x);
  const auto term = [&](size_t i) HWY_ATTR { return hn::Set(d, Constants::kPolynomial[i]); };
  // A long polynomial takes its high powers in pairs, which halves its chain of dependent steps.
  constexpr size_t kPaired =
      Constants::kPolynomial.size() > 8 ? Constants::kPolynomial.size() - 2 : 2;
  auto sum = hn::MulAdd(term(0), x, term(1));
#pragma GCC unroll 8
  for (size_t i = 2; i < kPaired; i += 2) {
    sum = hn::MulAdd(sum, hn::Mul(x, x), hn::MulAdd(term(i), x, term(i + 1)));
  }
#pragma GCC unroll 8
  for (size_t i = kPaired; i < Constants::kPolynomial.size(); ++i)
    sum = hn::MulAdd(sum, x, term(i));
  const auto power = hn::BitCast(d, hn::ShiftLeft<kFraction>(hn::BitCast(words, rounded)));
  return hn::IfThenZeroElse(vanishes, hn::Mul(sum, power));
}

/// e^x * `kBoost`, for x <= 0.
template <typename T>
HWY_INLINE Vector<T> boosted_exp(Vector<T> x) {
  return shifted_exp<T>(x, hn::Set(Floats<T>(), ExpConstants<T>::kBoost));
}

/// e^x within 3 units in the last place for float, and 2 for double. It is exact at 0.
template <typename T>
HWY_INLINE Vector<T> exponential(Vector<T> x) {
  const Floats<T> d;
  const auto limit = hn::Set(d, ExpConstants<T>::kOverflow);
  const auto boost = hn::Set(d, ExpConstants<T>::kBoost);
  const auto grows = hn::Gt(x, hn::Zero(d));
  const auto shifted = shifted_exp<T>(hn::IfThenElse(hn::Gt(x, limit), limit, x),
                                      hn::IfThenElse(grows, hn::Neg(boost), boost));
  return hn::Mul(shifted, hn::IfThenElse(grows, hn::Set(d, kBoost<T>), hn::Set(d, 1 / kBoost<T>)));
}

}  // namespace strew::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
