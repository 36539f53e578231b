#include "check/reference/subscripts.h"

#include <algorithm>
#include <cmath>

namespace strew::check::reference {
namespace {

Array flat(Array array) {
  array.shape = {array.count()};
  return array;
}

}  // namespace

std::optional<Shape> broadcast(Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  b.insert(b.begin(), a.size() - b.size(), 1);
  for (size_t d = 0; d < a.size(); ++d) {
    if (a[d] != b[d] && a[d] != 1 && b[d] != 1) return std::nullopt;
    if (a[d] == 1) a[d] = b[d];
  }
  return a;
}

std::optional<Array> positions(const Shape& shape, const Subscripts& subscripts) {
  if (subscripts.size() > shape.size()) return std::nullopt;
  std::optional<Shape> entries = Shape{};
  Shape indexed;
  Shape selected;
  for (size_t d = 0; d < shape.size() && entries; ++d) {
    const bool has_index = d < subscripts.size() && subscripts[d];
    if (has_index) entries = broadcast(*entries, subscripts[d]->shape);
    has_index ? indexed.push_back(static_cast<int64_t>(d)) : selected.push_back(shape[d]);
  }
  if (!entries || indexed.empty()) return std::nullopt;
  const int64_t first = indexed.back() - indexed[0] < std::ssize(indexed) ? indexed[0] : 0;
  selected.insert(selected.begin() + first, entries->begin(), entries->end());

  Array found = Array::full(DType::Int64, selected, -1);
  for_each_element(selected, [&](Shape where, int64_t i) {
    const Shape entry(where.begin() + first, where.begin() + first + std::ssize(*entries));
    where.erase(where.begin() + first, where.begin() + first + std::ssize(entry));
    for (const int64_t d : indexed) {
      const int64_t index = std::llrint(subscripts[d]->at(entry).real());
      if (index < -shape[d] || index >= shape[d]) return;
      where.insert(where.begin() + d, (index + shape[d]) % shape[d]);
    }
    found.values[i] = static_cast<Real>(Array{DType::Bool, shape, {}}.position(where));
  });
  return found;
}

Array positions(const Array& mask) {
  std::vector<Number> found;
  for (int64_t i = 0; i < mask.count(); ++i) {
    if (mask.values[i] != Number(0)) found.emplace_back(static_cast<Real>(i));
  }
  return Array::list(DType::Int64, found);
}

Array take(const Array& x, const Array& positions) {
  return {x.dtype, positions.shape, gather(flat(x), 0, flat(positions)).values};
}

Array put(const Array& out, const Array& positions, const Array& src, ScatterOptions options) {
  const Array terms = flat(src.expand(positions.shape));
  return {out.dtype, out.shape, scatter(flat(out), 0, flat(positions), terms, options).values};
}

Array nonzero(const Array& x) {
  Array found{DType::Int64, {0, std::ssize(x.shape)}, {}};
  for_each_element(x.shape, [&](const Shape& where, int64_t i) {
    if (x.values[i] == Number(0)) return;
    ++found.shape[0];
    for (const int64_t coordinate : where) found.values.emplace_back(static_cast<Real>(coordinate));
  });
  return found;
}

}  // namespace strew::check::reference
