#include "check/reference/operators.h"

#include <cmath>
#include <map>
#include <ranges>

namespace strew::check::reference {
namespace {

// The position in `table` of `where` with `index` in place of `dim`, unless that lies outside.
std::optional<int64_t> follow(const Array& table, const Shape& where, int dim, Number index) {
  if (index.real() < 0 || index.real() >= table.shape[dim]) return std::nullopt;
  int64_t position = 0;
  for (int d = 0; d < std::ssize(where); ++d) {
    position = position * table.shape[d] + (d == dim ? std::llrint(index.real()) : where[d]);
  }
  return position;
}

Number mean(Number sum, int64_t count, DType dtype) {
  const Number exact = sum / static_cast<Real>(count);
  return holds_integers(dtype) ? std::floor(exact.real()) : exact;
}

// Calls `visit` with the positions of each line along `dim`.
void for_each_line(const Array& x, int dim, const std::function<void(const Shape&)>& visit) {
  Shape starts = x.shape;
  starts[dim] = 1;
  Shape line(x.shape[dim]);
  for_each_element(starts, [&](Shape where, int64_t /*position*/) {
    for (where[dim] = 0; where[dim] < x.shape[dim]; ++where[dim])
      line[where[dim]] = x.position(where);
    visit(line);
  });
}

}  // namespace

Number combine(Number a, Number b, Reduce reduce, DType dtype) {
  if (reduce == Reduce::Set) return b;
  if (reduce == Reduce::Amin || reduce == Reduce::Amax) {
    if (std::isnan(a.real()) || std::isnan(b.real())) return kNan;
    return (a.real() < b.real()) == (reduce == Reduce::Amin) ? a : b;
  }
  if (!holds_integers(dtype)) return reduce == Reduce::Prod ? a * b : a + b;
  const auto x = static_cast<uint64_t>(static_cast<int64_t>(a.real()));
  const auto y = static_cast<uint64_t>(static_cast<int64_t>(b.real()));
  return cast(static_cast<Real>(static_cast<int64_t>(reduce == Reduce::Prod ? x * y : x + y)),
              dtype);
}

Array gather(const Array& x, int dim, const Array& index) {
  Array out = Array::full(x.dtype, index.shape, 0);
  for_each_element(index.shape, [&](const Shape& where, int64_t i) {
    if (const auto from = follow(x, where, dim, index.values[i])) out.values[i] = x.values[*from];
  });
  return out;
}

Array scatter(Array out, int dim, const Array& index, const Array& src, ScatterOptions options) {
  Shape counts(out.count(), options.include_self ? 1 : 0);
  for_each_element(index.shape, [&](const Shape& where, int64_t i) {
    const auto to = follow(out, where, dim, index.values[i]);
    if (!to) return;
    const Reduce reduce = counts[*to]++ == 0 ? Reduce::Set : options.reduce;
    out.values[*to] = combine(out.values[*to], src.at(where), reduce, out.dtype);
  });
  for (int64_t i = 0; options.reduce == Reduce::Mean && i < out.count(); ++i) {
    if (counts[i] > 0) out.values[i] = mean(out.values[i], counts[i], out.dtype);
  }
  return out.to(out.dtype);
}

Difference judge(const Array& actual, const Array& expected, Reduce reduce) {
  return compare(actual, expected, [&](int64_t i) {
    const bool rounds = reduce == Reduce::Mean && !holds_integers(expected.dtype);
    return rounds ? 2 * epsilon_of(expected.dtype) * std::abs(expected.values[i]) : 0;
  });
}

bool is_defined(Reduce reduce, DType dtype) {
  if (holds_complex(dtype)) return reduce != Reduce::Amin && reduce != Reduce::Amax;
  return dtype != DType::Bool || reduce != Reduce::Mean;
}

Array spread(Array index, int dim, const Shape& shape) {
  index.shape.assign(shape.size(), 1);
  index.shape[dim] = index.count();
  return index.expand(shape);
}

Difference judge(const Array& actual, const Approximation& exact) {
  const DType arithmetic = actual.dtype == DType::Float64 ? DType::Float64 : DType::Float32;
  return compare(actual, exact.values, [&](int64_t i) {
    return (epsilon_of(actual.dtype) * std::abs(exact.values.values[i].real()) / 2) +
           (16 * epsilon_of(arithmetic) * exact.scales[i]) + tiniest_of(actual.dtype);
  });
}

Approximation softmax(const Array& x, int dim, bool log) {
  Approximation out{x, std::vector<Real>(x.count())};
  for_each_line(x, dim, [&](const Shape& line) {
    Real peak = -kInf;
    for (const int64_t i : line) peak = std::fmax(peak, x.values[i].real());
    Real total = 0;
    for (const int64_t i : line) total += std::exp(x.values[i].real() - peak);
    for (const int64_t i : line) {
      const Real shifted = x.values[i].real() - peak;
      const Real y = log ? shifted - std::log(total) : std::exp(shifted) / total;
      out.values.values[i] = y;
      // The error of `shifted` grows with its size, and exp makes it relative.
      out.scales[i] = log ? 1 + std::abs(y) : y * (1 + std::fmin(-shifted, 1000) / 8);
    }
  });
  return out;
}

Approximation softmax_backward(const Array& grad, const Array& y, int dim, bool log) {
  Approximation out{y, std::vector<Real>(y.count())};
  for_each_line(y, dim, [&](const Shape& line) {
    Real total = 0;
    Real size = 0;
    for (const int64_t i : line) {
      const Real term = grad.values[i].real() * (log ? 1 : y.values[i].real());
      total += term;
      size += std::abs(term);
    }
    for (const int64_t i : line) {
      const Real g = grad.values[i].real();
      const Real p = log ? std::exp(y.values[i].real()) : y.values[i].real();
      const Real direct = log ? g : p * g;
      out.values.values[i] = direct - p * total;
      out.scales[i] = std::abs(direct) + p * size;
    }
  });
  return out;
}

Approximation by_group(const Array& a, const Array& b, int dim, const Array& index, Real blank,
                       const std::function<Approximation(const Array&, const Array&)>& dense) {
  std::map<Real, Shape> groups;
  for (int64_t i = 0; i < index.count(); ++i) groups[index.values[i].real()].push_back(i);
  groups.erase(kPadding);
  Approximation all{Array::full(a.dtype, a.shape, blank), std::vector<Real>(a.count())};
  for_each_line(a, dim, [&](const Shape& line) {
    for (const Shape& members : std::views::values(groups)) {
      const auto of = [&](const Array& x) {
        Array part{x.dtype, {std::ssize(members)}, {}};
        for (const int64_t entry : members) part.values.push_back(x.values[line[entry]]);
        return part;
      };
      const Approximation part = dense(of(a), of(b));
      for (size_t i = 0; i < members.size(); ++i) {
        all.values.values[line[members[i]]] = part.values.values[i];
        all.scales[line[members[i]]] = part.scales[i];
      }
    }
  });
  return all;
}

}  // namespace strew::check::reference
