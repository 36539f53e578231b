#pragma once

#include <random>

#include "support/array.h"

namespace strew::test {

/// Draws the same numbers on every run.
class Random {
 public:
  /// From [low, high].
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % static_cast<uint64_t>(high - low + 1));
  }
  bool coin() { return between(0, 1) == 1; }
  Real real(Real low, Real high) {
    return low + (high - low) * std::ldexp(static_cast<Real>(engine_()), -64);
  }

  template <typename Range>
  auto pick(const Range& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }
  template <typename Range>
  void shuffle(Range& range) {
    std::ranges::shuffle(range, engine_);
  }

  /// Of about `most` elements at most, with extents short and long.
  Shape shape(int64_t rank, int64_t most) {
    Shape shape(rank);
    for (int64_t& extent : shape) {
      extent = between(1, std::clamp<int64_t>(most, 1, pick(std::array{3, 8, 40, 200})));
      if (extent > 8 && coin()) extent -= extent % 8;
      most /= extent;
    }
    shuffle(shape);
    return shape;
  }

  /// Integers over their whole range, and floats that every integer dtype can take.
  Array values(DType dtype, const Shape& shape) {
    return Array::of(dtype, shape, [&](int64_t /*i*/) {
      if (dtype == DType::Bool) return Number(coin() ? 1 : 0);
      if (holds_integers(dtype)) return Number(static_cast<Real>(static_cast<int64_t>(engine_())));
      return Number{real(-100, 100), real(-100, 100)};
    });
  }
  Array indices(DType dtype, const Shape& shape, int64_t bound) {
    return Array::of(dtype, shape,
                     [&](int64_t /*i*/) { return static_cast<Real>(between(0, bound - 1)); });
  }

 private:
  std::mt19937_64 engine_{20261225};
};

}  // namespace strew::test
