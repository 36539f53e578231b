// Elements as plain numbers. Nothing here shares code with the library's conversions.
#pragma once

#include <array>
#include <complex>
#include <cstddef>

#include "strew/dtype.h"

namespace strew::check {

/// At least float64. On x86 and Arm Linux it is wide enough for every int64.
using Real = long double;
using Number = std::complex<Real>;

inline constexpr Real kInf = std::numeric_limits<Real>::infinity();
inline constexpr Real kNan = std::numeric_limits<Real>::quiet_NaN();

inline constexpr std::array kIntegers{DType::Bool,  DType::UInt8, DType::Int8,
                                      DType::Int16, DType::Int32, DType::Int64};
inline constexpr std::array kFloats{DType::Float16, DType::BFloat16, DType::Float32,
                                    DType::Float64};
inline constexpr std::array kComplexes{DType::Complex32, DType::Complex64, DType::Complex128};
inline constexpr std::array kDTypes{
    DType::Bool,      DType::UInt8,     DType::Int8,      DType::Int16,   DType::Int32,
    DType::Int64,     DType::Float16,   DType::BFloat16,  DType::Float32, DType::Float64,
    DType::Complex32, DType::Complex64, DType::Complex128};
/// One dtype of each size.
inline constexpr std::array kWidths{DType::UInt8, DType::Int16, DType::Float32, DType::Int64,
                                    DType::Complex128};

bool holds_integers(DType dtype);
bool holds_complex(DType dtype);

Number decode(const std::byte* element, DType dtype);
/// Casts as PyTorch does. A number that becomes an integer must fit in an int64.
void encode(Number value, DType dtype, std::byte* element);
Number cast(Number value, DType dtype);

/// The gap above 1, and the smallest positive number, of a floating or complex dtype.
Real epsilon_of(DType dtype);
Real tiniest_of(DType dtype);

}  // namespace strew::check
