#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <limits>
#include <variant>

namespace strew {

/// A number of any dtype. Integers keep all 64 bits.
class Scalar {
 public:
  using Value = std::variant<int64_t, double, std::complex<double>>;

  template <std::integral T>
  Scalar(T value) : value_(static_cast<int64_t>(value)) {
    if constexpr (std::numeric_limits<T>::digits > 63) {
      if (value > T{INT64_MAX}) value_ = static_cast<double>(value);
    }
  }
  template <std::floating_point T>
  Scalar(T value) : value_(static_cast<double>(value)) {}
  template <std::floating_point T>
  Scalar(std::complex<T> value) : value_(std::complex<double>(value)) {}

  const Value& value() const { return value_; }

 private:
  Value value_;
};

}  // namespace strew
