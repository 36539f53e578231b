#pragma once

#include <algorithm>
#include <numeric>
#include <random>

#include "check/reference/array.h"
#include "strew/ops.h"

namespace strew::check {

/// How an index spreads over its destinations.
enum class Pattern : uint8_t { Uniform, Sorted, Zipf, Hot, Equal };

inline constexpr std::array kPatterns{Pattern::Uniform, Pattern::Sorted, Pattern::Zipf,
                                      Pattern::Hot, Pattern::Equal};

/// Draws the same numbers on every run.
class Random {
 public:
  Random() = default;
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t bits() { return engine_(); }
  /// From [low, high].
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % static_cast<uint64_t>(high - low + 1));
  }
  /// From [1, 2^bits], and as often small as large.
  int64_t size(int bits) { return between(1, int64_t{1} << between(0, bits)); }
  bool coin() { return between(0, 1) == 1; }
  bool one_in(int64_t times) { return between(1, times) == 1; }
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

  /// The numbers below `rank`, in any order.
  Shape permutation(size_t rank) {
    Shape order(rank);
    std::iota(order.begin(), order.end(), 0);
    shuffle(order);
    return order;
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

  /// A shape that broadcasts to `shape`.
  Shape narrowed(Shape shape) {
    if (coin()) return shape;
    shape.erase(shape.begin(), shape.begin() + between(0, std::ssize(shape)));
    for (int64_t& extent : shape) extent = one_in(3) ? 1 : extent;
    return shape;
  }

  /// Integers over their whole range, and floats that every integer dtype can take.
  Array values(DType dtype, const Shape& shape) {
    // Where `Real` is only a float64, as on Apple silicon, it must still hold their sums.
    constexpr int kDropped = std::numeric_limits<Real>::digits < 64 ? 28 : 0;
    return Array::of(dtype, shape, [&](int64_t /*i*/) {
      if (dtype == DType::Bool) return Number(coin() ? 1 : 0);
      if (holds_integers(dtype))
        return Number(static_cast<Real>(static_cast<int64_t>(engine_()) >> kDropped));
      return Number{real(-100, 100), real(-100, 100)};
    });
  }
  Array noise(DType dtype, const Shape& shape, Real spread) {
    return Array::of(dtype, shape, [&](int64_t /*i*/) { return real(-spread, spread); });
  }
  /// Values whose sums or products are exact in float32, so that no order can change them.
  Array exact_values(DType dtype, const Shape& shape, Reduce reduce) {
    const bool rounds = reduce == Reduce::Sum || reduce == Reduce::Mean || reduce == Reduce::Prod;
    if (holds_integers(dtype) || !rounds) return values(dtype, shape);
    const int64_t rarity = std::max<int64_t>(9, Layout(shape).count() / 100);
    return Array::of(dtype, shape, [&](int64_t /*i*/) {
      const auto eighths = [&] { return static_cast<Real>(between(-40, 40)) / 8; };
      if (reduce != Reduce::Prod) return Number{eighths(), eighths()};
      const Number unit = holds_complex(dtype) && coin() ? Number{0, 1} : -1;
      return unit * (between(0, rarity) > 0 ? 1 : pick(std::array{0.5L, 2.0L}));
    });
  }
  Array indices(DType dtype, const Shape& shape, int64_t bound,
                Pattern pattern = Pattern::Uniform) {
    Array index = Array::of(dtype, shape, [&](int64_t /*i*/) {
      if (pattern == Pattern::Zipf) return std::floor(std::pow(Real(bound), real(0, 1))) - 1;
      const bool is_hot =
          pattern == Pattern::Equal || (pattern == Pattern::Hot && between(0, 9) > 0);
      return static_cast<Real>(is_hot ? bound / 2 : between(0, bound - 1));
    });
    if (pattern == Pattern::Sorted) {
      std::ranges::sort(index.values, {}, [](Number x) { return x.real(); });
    }
    return index;
  }
  /// From [-bound, bound).
  Array wrapping_indices(DType dtype, const Shape& shape, int64_t bound) {
    return Array::of(dtype, shape,
                     [&](int64_t /*i*/) { return static_cast<Real>(between(-bound, bound - 1)); });
  }

 private:
  std::mt19937_64 engine_{20261225};
};

}  // namespace strew::check
