#include "fuzz/draw.h"

#include <bit>
#include <cfloat>

namespace strew::test::fuzz {
namespace {

// Strides that must never be followed, for dimensions of one element and for empty tensors.
constexpr std::array<int64_t, 6> kWildStrides{0, -1, 7, int64_t{1} << 40, INT64_MAX, INT64_MIN};

// Unlike `Array::of`, this leaves the rounding to whoever stores the values.
template <typename Value>
Array generate(DType dtype, const Shape& shape, Value&& value) {
  Array array{dtype, shape, std::vector<Number>(Layout(shape).count())};
  for (Number& element : array.values) element = value();
  return array;
}

Real largest_of(DType dtype) {
  using enum DType;
  if (dtype == Float16 || dtype == Complex32) return 65504;
  if (dtype == BFloat16) return 0x1.fep127;
  if (dtype == Float32 || dtype == Complex64) return FLT_MAX;
  if (dtype == Float64 || dtype == Complex128) return DBL_MAX;
  return dtype == UInt8 ? 255 : std::ldexp(Real{1}, 8 * size_of(dtype) - 1) - 1;
}

}  // namespace

Draw::Draw(uint64_t seed, uint64_t theme_seed) : Random(seed), theme(theme_seed) {
  // Each doubling is half as likely, so that every size gets about the same time.
  const int64_t log = one_in(8) ? 9 + std::countr_zero(bits() | 512) : between(3, 8);
  budget_ = between(int64_t{1} << log, int64_t{3} << log >> 1);
  tidiness_ = pick(std::array{1, 2, 2, 10});
  order_ = bits();
}

DType Draw::any_dtype() {
  using enum DType;
  if (theme.one_in(15)) return theme.pick(std::array{Bits8, Bits16, Bits32, Bits64, Bits128});
  return numeric_dtype();
}

// Strategies switch at powers of two, and widen at their multiples.
int64_t Draw::extent(int64_t most) {
  const auto power = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(most)));
  const int64_t any = between((most + 1) / 2, most);
  const int64_t step = pick(std::array{4, 8, 16});
  return std::max<int64_t>(
      pick(std::array{power + between(-1, 1), power, any, any, any - any % step}), 1);
}

Shape Draw::any_shape(int64_t least_rank) {
  const int64_t rank = one_in(40)   ? between(13, kMaxRank)
                       : one_in(12) ? between(5, 12)
                       : one_in(25) ? 0
                                    : pick(std::array{1, 1, 2, 2, 2, 3, 3, 4});
  return shape_of_rank(std::max(rank, least_rank));
}

Shape Draw::shape_of_rank(int64_t rank) {
  Shape shape(rank);
  int64_t left = budget_;
  for (int64_t d = 0; d < rank; ++d) {
    const int log = std::bit_width(static_cast<uint64_t>(left)) - 1;
    const int64_t share = rank - d > 4 ? between(1, 3) : int64_t{3} << between(0, log) >> 1;
    shape[d] = left < 2 ? 1 : extent(d == rank - 1 ? left : std::min(share, left));
    left = std::max<int64_t>(left / shape[d], 1);
  }
  if (rank > 0 && one_in(30)) shape[0] = 0;
  shuffle(shape);
  return shape;
}

int64_t Draw::other_extent(const Shape& shape, int dim) {
  if (one_in(60)) return 0;
  int64_t most = 2 * budget_;
  for (int d = 0; d < std::ssize(shape); ++d) most /= d == dim ? 1 : std::max<int64_t>(shape[d], 1);
  most = std::max<int64_t>(most, 2);
  return extent(std::max<int64_t>(most >> between(0, std::bit_width(uint64_t(most)) - 1), 1));
}

// From the fastest dimension to the slowest.
Shape Draw::order_of(size_t rank) {
  if (one_in(3)) return Random(order_).permutation(rank);
  Shape order = permutation(rank);
  if (coin()) std::ranges::sort(order, std::greater{});
  return order;
}

Layout Draw::layout(const Shape& shape, bool is_input) {
  Layout dense(shape);
  if (step_ == 1 && !one_in(tidiness_)) return dense;
  const bool repeats = one_in(is_input ? 5 : 60);
  const bool slides = one_in(is_input ? 15 : 60);
  const bool reverses = one_in(3);
  int gaps = coin() ? 3 : 0;

  Shape strides(shape.size());
  int64_t span = step_;
  for (const int64_t d : order_of(shape.size())) {
    if (dense.empty() || shape[d] == 1) {
      strides[d] = coin() ? span : pick(kWildStrides);
    } else if (!repeats || coin()) {
      if (coin() && gaps-- > 0) span += step_ * pick(std::array{1, 1, 2, 3, 4, 8, 16});
      strides[d] = (slides ? between(1, span) : span) * (reverses && coin() ? -1 : 1);
      span = std::max(span, std::abs(strides[d]) * shape[d]);
    }
  }
  return {shape, strides};
}

Values Draw::any_bits() {
  return [this](DType dtype, const Shape& shape) {
    if (holds_integers(dtype)) {
      const int64_t shift = coin() ? 0 : between(0, 63);
      return generate(dtype, shape, [&] {
        return Real(dtype == DType::Bool ? between(0, 1) : static_cast<int64_t>(bits()) >> shift);
      });
    }
    // A few leading bits and one far behind them make a tie, or the nearest thing to one.
    const auto part = [&]() -> Real {
      const uint64_t word = bits();
      if (word % 32 == 0) return pick(std::array{kNan, kInf, -kInf, Real{0}, -Real{0}});
      const int width = word % 4 == 1 ? 160 : word % 4 == 2 ? 34 : 8;
      const int64_t fraction = static_cast<int64_t>(word) >> 11;
      const int64_t kept = fraction >> between(0, 52) << between(0, 10) * between(0, 1);
      const int length = std::bit_width(static_cast<uint64_t>(std::abs(kept)));
      return std::ldexp(static_cast<double>(kept),
                        static_cast<int>(between(-width, width)) - length);
    };
    return generate(dtype, shape,
                    [&] { return Number{part(), holds_complex(dtype) ? part() : 0}; });
  };
}

Array Draw::with_specials(Array array) {
  for (int left = 3; is_float(array.dtype) && array.count() > 0 && left > 0 && one_in(6); --left) {
    array.values[between(0, array.count() - 1)] = pick(std::array{kNan, kInf, -kInf, -Real{0}});
  }
  return array;
}

Values Draw::terms(Reduce reduce, int64_t terms) {
  return [this, reduce, terms](DType dtype, const Shape& shape) {
    const bool is_sum = reduce == Reduce::Sum || reduce == Reduce::Mean;
    if (reduce == Reduce::Prod && holds_integers(dtype) && dtype != DType::Bool && !one_in(4)) {
      return generate(dtype, shape, [&] { return Real(static_cast<int64_t>(bits() | 1)); });
    }
    if (holds_integers(dtype) || (!is_sum && reduce != Reduce::Prod)) {
      return any_bits()(dtype, shape);
    }
    const bool is_complex = holds_complex(dtype);
    return with_specials(generate(dtype, shape, [&] {
      const auto quarters = [&] { return Real(between(-16, 16)) / 4; };
      if (is_sum) return Number{quarters(), is_complex ? quarters() : 0};
      const Real factor = (one_in(4) ? 1 : -1) * (terms > 30 ? 1 : pick(std::array{0.5, 1.0, 2.0}));
      return is_complex && coin() ? Number{0, factor} : factor;
    }));
  };
}

Values Draw::whole(int64_t low, int64_t high) {
  return [this, low, high](DType dtype, const Shape& shape) {
    return with_specials(generate(dtype, shape, [&] { return Real(between(low, high)); }));
  };
}

Values Draw::indices(int64_t bound, std::optional<int64_t> padding) {
  return [this, bound, padding](DType dtype, const Shape& shape) {
    const auto most = static_cast<int64_t>(std::min<Real>(largest_of(dtype), 1e9));
    const Pattern pattern = coin()      ? pick(kPatterns)
                            : one_in(4) ? Pattern::Sorted
                                        : Pattern::Uniform;
    Array index =
        Random::indices(DType::Int64, shape, std::clamp<int64_t>(bound, 1, most), pattern);
    if (pattern == Pattern::Sorted && coin()) {
      // One step down, where two threads' shares might meet.
      const int64_t low = index.count() / between(2, 4);
      std::ranges::rotate(index.values, index.values.end() - low);
    }
    const int64_t rarity = pick(std::array{1, 2, 10, 10, 100});
    for (Number& value : index.values) {
      if (padding && one_in(rarity)) value = Real(*padding);
    }
    return index;
  };
}

Scalar Draw::any_scalar() {
  if (coin()) return between(-100, 100);
  if (one_in(3)) return static_cast<double>(real(-100, 100));
  if (one_in(4)) return std::complex<double>(between(-2, 2), pick(std::array{0.0, -1.5, 1e39}));
  if (one_in(4)) return pick(std::array<double, 5>{NAN, INFINITY, -INFINITY, -0.0, 1e-42});
  const Real edge = (largest_of(pick(kDTypes)) + between(0, 2)) * (coin() ? 1 : -1);
  if (coin() && edge >= INT64_MIN && edge <= INT64_MAX) return static_cast<int64_t>(edge);
  return static_cast<double>(edge);
}

Number number_of(const Scalar& scalar) {
  return std::visit([](auto number) { return Number(number); }, scalar.value());
}

bool fits(const Scalar& scalar, DType dtype) {
  if (dtype == DType::Bool) return true;
  const Number number = number_of(scalar);
  if (number.imag() != 0 && !holds_complex(dtype)) return false;
  const Real most = largest_of(dtype);
  if (!holds_integers(dtype)) {
    const auto is_within = [&](Real x) { return !std::isfinite(x) || std::abs(x) <= most; };
    return is_within(number.real()) && is_within(number.imag());
  }
  const bool wraps = std::holds_alternative<int64_t>(scalar.value());
  const Real least = dtype != DType::UInt8 ? -most - 1 : wraps ? -most : 0;
  return number.real() >= least && number.real() <= most;
}

}  // namespace strew::test::fuzz
