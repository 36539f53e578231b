#include "check/reference/numbers.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace strew::check {
namespace {

struct Format {
  int fraction_bits;
  int bias;
};

DType part_of(DType dtype) {
  if (dtype == DType::Complex32) return DType::Float16;
  if (dtype == DType::Complex64) return DType::Float32;
  return dtype == DType::Complex128 ? DType::Float64 : dtype;
}

Format format_of(DType dtype) {
  switch (part_of(dtype)) {
    case DType::Float16: return {10, 15};
    case DType::BFloat16: return {7, 127};
    case DType::Float32: return {23, 127};
    default: return {52, 1023};
  }
}

template <typename T>
T read(const std::byte* element) {
  T value;
  std::memcpy(&value, element, sizeof(T));
  return value;
}

template <typename T>
void write(std::byte* element, T value) {
  std::memcpy(element, &value, sizeof(T));
}

double decode_short(uint16_t bits, Format format) {
  const int one = 1 << format.fraction_bits;
  const int exponent = (bits & 0x7fff) / one;
  const int fraction = bits % one;
  double magnitude = std::ldexp(exponent == 0 ? fraction : one + fraction,
                                std::max(exponent, 1) - format.bias - format.fraction_bits);
  if (exponent > 2 * format.bias) magnitude = fraction == 0 ? INFINITY : NAN;
  return bits >= 0x8000 ? -magnitude : magnitude;
}

uint16_t encode_short(float value, Format format) {
  const int one = 1 << format.fraction_bits;
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const int infinity = (2 * format.bias + 1) * one;
  if (!std::isfinite(value)) return sign + infinity + (std::isnan(value) ? one / 2 : 0);
  const int exponent = std::max(std::ilogb(value), 1 - format.bias);
  const double steps =
      std::nearbyint(std::ldexp(double{std::abs(value)}, format.fraction_bits - exponent));
  return sign + std::min((exponent + format.bias - 1) * one + static_cast<int>(steps), infinity);
}

Real decode_real(const std::byte* element, DType dtype) {
  switch (dtype) {
    case DType::Bool:
    case DType::UInt8: return read<uint8_t>(element);
    case DType::Int8: return read<int8_t>(element);
    case DType::Int16: return read<int16_t>(element);
    case DType::Int32: return read<int32_t>(element);
    case DType::Int64: return static_cast<Real>(read<int64_t>(element));
    case DType::Float32: return read<float>(element);
    case DType::Float64: return read<double>(element);
    default: return decode_short(read<uint16_t>(element), format_of(dtype));
  }
}

void encode_real(Real value, DType dtype, std::byte* element) {
  const auto integer = holds_integers(dtype) ? static_cast<int64_t>(value) : 0;
  switch (dtype) {
    case DType::UInt8:
    case DType::Int8: write(element, static_cast<uint8_t>(integer)); break;
    case DType::Int16: write(element, static_cast<int16_t>(integer)); break;
    case DType::Int32: write(element, static_cast<int32_t>(integer)); break;
    case DType::Int64: write(element, integer); break;
    case DType::Float32: write(element, static_cast<float>(value)); break;
    case DType::Float64: write(element, static_cast<double>(value)); break;
    default: write(element, encode_short(static_cast<float>(value), format_of(dtype)));
  }
}

}  // namespace

bool holds_integers(DType dtype) { return std::ranges::count(kIntegers, dtype) != 0; }
bool holds_complex(DType dtype) { return part_of(dtype) != dtype; }

Number decode(const std::byte* element, DType dtype) {
  const DType part = part_of(dtype);
  return {decode_real(element, part),
          part == dtype ? 0 : decode_real(element + size_of(part), part)};
}

void encode(Number value, DType dtype, std::byte* element) {
  if (dtype == DType::Bool) {
    write(element, value != Number{});
    return;
  }
  const DType part = part_of(dtype);
  encode_real(value.real(), part, element);
  if (part != dtype) encode_real(value.imag(), part, element + size_of(part));
}

Number cast(Number value, DType dtype) {
  std::array<std::byte, 16> element{};
  encode(value, dtype, element.data());
  return decode(element.data(), dtype);
}

Real epsilon_of(DType dtype) { return std::ldexp(Real{1}, -format_of(dtype).fraction_bits); }
Real tiniest_of(DType dtype) { return std::ldexp(epsilon_of(dtype), 1 - format_of(dtype).bias); }

}  // namespace strew::check
