// Keeps casts as the installed PyTorch makes them. strew reaches 16-bit floats through float32, as
// PyTorch 2.10 does, but newer releases round a float64 only once.
#pragma once

#include <c10/util/TypeCast.h>

#include <cmath>
#include <limits>

#include "views.h"

namespace strew::bridge {

inline bool has_short_floats(const at::Tensor& tensor) {
  const at::ScalarType part = c10::toRealValueType(tensor.scalar_type());
  return part == at::kHalf || part == at::kBFloat16;
}

/// Opaque dtypes of one size look alike to strew, and PyTorch warns of a dropped imaginary part.
inline bool casts_alike(const at::Tensor& dst, const at::Tensor& src) {
  if (dst.scalar_type() == src.scalar_type()) return true;
  if (is_opaque(dst) || is_opaque(src) || (src.is_complex() && !dst.is_complex())) return false;
  constexpr double kJustPastATie = 1 + 0x1p-11 + 0x1p-30;
  return !has_short_floats(dst) || c10::toRealValueType(src.scalar_type()) != at::kDouble ||
         static_cast<float>(c10::convert<at::Half>(kJustPastATie)) == 1;
}

/// A number out of range stays as it is, for strew to reject.
template <typename T>
double round_to(double x) {
  const float largest = std::numeric_limits<T>::max();
  return std::abs(x) < largest ? static_cast<float>(c10::convert<T>(x)) : x;
}

/// `number`, to be stored in `tensor`.
inline Scalar element_of(const at::Tensor& tensor, const at::Scalar& number) {
  if (!has_short_floats(tensor) || number.isIntegral(true)) return scalar_of(number);
  const auto round =
      tensor.scalar_type() == at::kBFloat16 ? round_to<at::BFloat16> : round_to<at::Half>;
  const c10::complex<double> x = number.toComplexDouble();
  if (number.isFloatingPoint()) return round(x.real());
  return std::complex(round(x.real()), tensor.is_complex() ? round(x.imag()) : x.imag());
}

}  // namespace strew::bridge
