// What the references of the arithmetic are written with.
#pragma once

#include "check/reference/operators.h"

namespace strew::check::reference {

/// An element of an `Approximation`.
struct Sum {
  Real value = 0;
  Real scale = 0;

  Sum& operator+=(Real term) {
    value += term;
    scale += std::abs(term);
    return *this;
  }
};

inline Real at(const Array& x, const Shape& where) { return x.at(where).real(); }

/// `element(coordinates)` for each element of `shape`, not rounded.
inline Approximation tabulate(const Shape& shape, const std::function<Sum(const Shape&)>& element) {
  Approximation out{{DType::Float64, shape, {}}, {}};
  for_each_element(shape, [&](const Shape& where, int64_t /*position*/) {
    const Sum sum = element(where);
    out.values.values.emplace_back(sum.value);
    out.scales.push_back(sum.scale);
  });
  return out;
}

/// Of `term(i)`, for each i below `count`.
inline Sum sum_of(int64_t count, const std::function<Real(int64_t)>& term) {
  Sum sum;
  for (int64_t i = 0; i < count; ++i) sum += term(i);
  return sum;
}

/// The first that is one.
inline Difference first_of(std::initializer_list<Difference> differences) {
  for (const Difference& each : differences) {
    if (each) return each;
  }
  return std::nullopt;
}

}  // namespace strew::check::reference
