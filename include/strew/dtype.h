#pragma once

#include <cstdint>
#include <string_view>

#include "strew/detail/export.h"

namespace strew {

/// The type of an element, in the machine's byte order.
enum class DType : uint8_t {
  Bool,
  UInt8,
  Int8,
  Int16,
  Int32,
  Int64,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Complex32,
  Complex64,
  Complex128,
  /// Any other type of that width (float8, uint16...). It can be moved, but not converted,
  /// filled with a number or reduced.
  Bits8,
  Bits16,
  Bits32,
  Bits64,
  Bits128,
};

/// The bytes that one element takes.
constexpr int size_of(DType dtype) {
  using enum DType;
  switch (dtype) {
    case Bool:
    case UInt8:
    case Int8:
    case Bits8: return 1;
    case Int16:
    case Float16:
    case BFloat16:
    case Bits16: return 2;
    case Int32:
    case Float32:
    case Complex32:
    case Bits32: return 4;
    case Int64:
    case Float64:
    case Complex64:
    case Bits64: return 8;
    case Complex128:
    case Bits128: return 16;
  }
  return 0;
}

/// The name that NumPy and PyTorch use, such as "float32".
STREW_API std::string_view name_of(DType dtype);

}  // namespace strew
