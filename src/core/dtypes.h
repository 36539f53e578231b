// From run-time dtypes to the types of element.h, and single values of any dtype.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <stdexcept>
#include <type_traits>

#include "core/element.h"
#include "core/reducers.h"
#include "strew/dtype.h"
#include "strew/ops.h"

namespace strew {

/// Bool included.
constexpr bool is_integral(DType dtype) { return dtype <= DType::Int64; }
constexpr bool is_floating(DType dtype) {
  return dtype >= DType::Float16 && dtype <= DType::Float64;
}
constexpr bool is_complex(DType dtype) {
  return dtype >= DType::Complex32 && dtype <= DType::Complex128;
}
constexpr bool is_opaque(DType dtype) { return dtype >= DType::Bits8; }

/// The opaque dtype of 1, 2, 4, 8 or 16 bytes.
constexpr DType bits_dtype(int bytes) {
  return static_cast<DType>(static_cast<int>(DType::Bits8) +
                            std::countr_zero(static_cast<unsigned>(bytes)));
}

/// The dtype of `Wide<T>`.
constexpr DType wide_dtype(DType dtype) {
  if (dtype < DType::Int32) return DType::Int32;
  if (dtype == DType::Float16 || dtype == DType::BFloat16) return DType::Float32;
  return dtype == DType::Complex32 ? DType::Complex64 : dtype;
}

/// Calls `visitor.operator()<T>()` with the element type of a dtype that is not opaque.
template <typename Visitor>
auto visit_dtype(DType dtype, Visitor&& visitor) {
  switch (dtype) {
    case DType::Bool: return visitor.template operator()<Bool>();
    case DType::UInt8: return visitor.template operator()<u8>();
    case DType::Int8: return visitor.template operator()<i8>();
    case DType::Int16: return visitor.template operator()<i16>();
    case DType::Int32: return visitor.template operator()<i32>();
    case DType::Int64: return visitor.template operator()<i64>();
    case DType::Float16: return visitor.template operator()<Half>();
    case DType::BFloat16: return visitor.template operator()<BFloat16>();
    case DType::Float32: return visitor.template operator()<float>();
    case DType::Float64: return visitor.template operator()<double>();
    case DType::Complex32: return visitor.template operator()<Complex<Half>>();
    case DType::Complex64: return visitor.template operator()<Complex<float>>();
    case DType::Complex128: return visitor.template operator()<Complex<double>>();
    default: throw std::logic_error("strew: an opaque dtype has no element type");
  }
}

/// The same for a floating dtype.
template <typename Visitor>
auto visit_float(DType dtype, Visitor&& visitor) {
  switch (dtype) {
    case DType::Float16: return visitor.template operator()<Half>();
    case DType::BFloat16: return visitor.template operator()<BFloat16>();
    case DType::Float32: return visitor.template operator()<float>();
    default: return visitor.template operator()<double>();
  }
}

/// The same for int32 or int64.
template <typename Visitor>
auto visit_index(DType dtype, Visitor&& visitor) {
  if (dtype == DType::Int32) return visitor.template operator()<i32>();
  return visitor.template operator()<i64>();
}

/// Calls `visitor.operator()<Op>()` with the reducer that accumulates `reduce` for elements T.
template <typename T, typename Visitor>
auto visit_reducer(Reduce reduce, Visitor&& visitor) {
  if (reduce == Reduce::Sum || reduce == Reduce::Mean) return visitor.template operator()<Sum>();
  if (reduce == Reduce::Prod) return visitor.template operator()<Prod>();
  if constexpr (!kComplex<T>) {
    if (reduce == Reduce::Amin) return visitor.template operator()<Min>();
    if (reduce == Reduce::Amax) return visitor.template operator()<Max>();
  }
  throw std::logic_error("strew: no such reducer");
}

/// One element, of a dtype known from context, in its leading bytes.
struct alignas(16) Value {
  std::array<std::byte, 16> bytes{};

  template <typename T>
  static Value of(T element) {
    Value value;
    std::memcpy(value.bytes.data(), &element, sizeof(T));
    return value;
  }

  template <typename T>
  T as() const {
    T element;
    std::memcpy(&element, bytes.data(), sizeof(T));
    return element;
  }

  /// The first `size` bytes over and over, which is an element of any wider opaque dtype.
  Value repeated(int size) const {
    Value value;
    for (int i = 0; i < 16; ++i) value.bytes[i] = bytes[i & (size - 1)];
    return value;
  }

  friend bool operator==(const Value&, const Value&) = default;
};

/// `value`, an element of `from`, as an element of `to`, conjugated on request.
Value convert_value(const Value& value, DType from, DType to, bool conjugated = false);

/// The identity of `reduce`, as an element of the wide `dtype`.
Value identity_of(Reduce reduce, DType dtype);

}  // namespace strew
