#include "check/reference/array.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

namespace strew::check {
namespace {

int64_t count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies{});
}

bool same(Real a, Real b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

Real distance(Real a, Real b) { return same(a, b) ? 0 : std::abs(a - b); }

std::string text_of(Number x) {
  return x.imag() == 0 ? fmt::format("{:.19g}", x.real())
                       : fmt::format("{:.19g}{:+.19g}j", x.real(), x.imag());
}

}  // namespace

Array Array::of(DType dtype, const Shape& shape, const std::function<Number(int64_t)>& value) {
  Array array{dtype, shape, std::vector<Number>(count_of(shape))};
  for (int64_t i = 0; i < array.count(); ++i) array.values[i] = cast(value(i), dtype);
  return array;
}

Array Array::list(DType dtype, const std::vector<Number>& values) {
  return of(dtype, {std::ssize(values)}, [&](int64_t i) { return values[i]; });
}

Array Array::full(DType dtype, const Shape& shape, Number value) {
  return {dtype, shape, std::vector<Number>(count_of(shape), cast(value, dtype))};
}

int64_t Array::position(const Shape& coordinates) const {
  const size_t missing = coordinates.size() - shape.size();
  int64_t position = 0;
  for (size_t d = 0; d < shape.size(); ++d) {
    position = position * shape[d] + (shape[d] == 1 ? 0 : coordinates[missing + d]);
  }
  return position;
}

Array Array::to(DType other) const {
  return of(other, shape, [&](int64_t i) { return values[i]; });
}

Array Array::expand(const Shape& larger) const {
  Array array = full(dtype, larger, 0);
  for_each_element(larger, [&](const Shape& where, int64_t i) { array.values[i] = at(where); });
  return array;
}

Array Array::conj() const {
  return of(dtype, shape, [&](int64_t i) { return std::conj(values[i]); });
}

void for_each_element(const Shape& shape, const std::function<void(const Shape&, int64_t)>& visit) {
  Shape coordinates(shape.size());
  const int64_t count = count_of(shape);
  for (int64_t i = 0; i < count; ++i) {
    visit(coordinates, i);
    for (size_t d = shape.size(); d-- > 0;) {
      if (++coordinates[d] < shape[d]) break;
      coordinates[d] = 0;
    }
  }
}

Difference compare(const Array& actual, const Array& expected,
                   const std::function<Real(int64_t)>& allowance) {
  if (actual.shape != expected.shape) {
    return fmt::format("the shape is {}, not {}", actual.shape, expected.shape);
  }
  int64_t wrong = 0;
  int64_t first = 0;
  for (int64_t i = 0; i < actual.count(); ++i) {
    const Number a = actual.values[i];
    const Number e = expected.values[i];
    if (same(a.real(), e.real()) && same(a.imag(), e.imag())) continue;
    const Real error = distance(a.real(), e.real()) + distance(a.imag(), e.imag());
    if (allowance && std::isfinite(error) && error <= allowance(i)) continue;
    if (wrong++ == 0) first = i;
  }
  if (wrong == 0) return std::nullopt;
  return fmt::format("{} of {} values are wrong; the first, at {}, is {} and should be {}", wrong,
                     actual.count(), first, text_of(actual.values[first]),
                     text_of(expected.values[first]));
}

}  // namespace strew::check
