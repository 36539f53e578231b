#include "check/reference/subscripts.h"

#include "fuzz/operators.h"

namespace strew::test::fuzz {
namespace {

void expect_values(const Case& c, const Argument& out, Array values) {
  values.shape = at_least_1d(out);
  c.expect(out, values);
}

// The shapes of an array, of its indices and of what they select.
struct Subscripting {
  explicit Subscripting(Case& c) : selected(c.any_shape()) {
    const int64_t rank = std::ssize(selected);
    const int64_t first = c.coin() ? 0 : c.between(0, rank);
    const int64_t end = c.between(first, std::min(rank, first + 3));
    const Shape entries(selected.begin() + first, selected.begin() + end);
    array = selected;
    array.erase(array.begin() + first, array.begin() + end);
    indices.resize(array.size());
    // Only the first place may take indices that are no neighbours.
    for (int64_t left = c.between(1, 3); left > 0 && array.size() < kMaxRank; --left) {
      const int64_t d = first == 0 && left > 1 ? c.between(0, std::ssize(array)) : first;
      array.insert(array.begin() + d,
                   c.one_in(50) ? 0 : c.size(Layout(array).count() < 1000 ? 8 : 1));
      indices.insert(indices.begin() + d, left == 1 ? entries : c.narrowed(entries));
    }
    while (c.coin() && !indices.empty() && !indices.back()) indices.pop_back();
  }

  // Gives the case indices of either sign.
  void add_indices(Case& c) {
    arguments.resize(indices.size());
    for (size_t d = 0; d < indices.size(); ++d) {
      if (!indices[d]) continue;
      const Argument& index = c.index("index", c.index_dtype(), *indices[d], array[d]);
      arguments[d] = &index;
      if (!require_index(c, index)) continue;
      Array values = index.read();
      for (Number& value : values.values) {
        if (value.real() >= 0 && c.one_in(3)) value -= static_cast<Real>(array[d]);
      }
      index.write(values);
    }
  }

  // States their rules, once every argument has its values. Returns the positions that they select.
  std::optional<Array> follow(Case& c, const Argument& x) const {
    reference::Subscripts subscripts;
    for (const Argument* index : arguments) {
      subscripts.push_back(index != nullptr ? std::optional(values_in(*index)) : std::nullopt);
    }
    std::optional<Array> positions = reference::positions(shape_of(x), subscripts);
    if (!c.require<ShapeError>(positions && positions->shape.size() <= kMaxRank))
      return std::nullopt;
    for (int d = 0; d < std::ssize(subscripts) && positions->count() > 0; ++d) {
      for (int64_t i = 0; subscripts[d] && i < subscripts[d]->count(); ++i) {
        const int64_t index = std::llrint(subscripts[d]->values[i].real());
        if (index < -x.size(d) || index >= x.size(d)) c.report(index, i, x.size(d));
      }
    }
    return positions;
  }

  std::vector<std::optional<ConstView>> views() const {
    std::vector<std::optional<ConstView>> all;
    all.reserve(arguments.size());
    for (const Argument* index : arguments) {
      all.push_back(index != nullptr ? std::optional<ConstView>(index->view()) : std::nullopt);
    }
    return all;
  }

  Shape selected;
  Shape array;
  std::vector<std::optional<Shape>> indices;
  std::vector<const Argument*> arguments;
};

bool require_broadcast(Case& c, const Argument& x, const Shape& shape) {
  return c.require<ShapeError>(reference::broadcast(shape_of(x), shape) == shape);
}

const Argument& any_mask(Case& c, const Shape& shape) {
  const int64_t rarity = c.size(6);
  const Argument& mask =
      c.input("mask", DType::Bool, c.narrowed(shape), [&](DType dtype, const Shape& own) {
        return Array::of(dtype, own, [&](int64_t /*i*/) { return c.one_in(rarity) ? 1 : 0; });
      });
  c.require<DTypeError>(mask.dtype == DType::Bool);
  return mask;
}

// The positions in `x` where `mask` is true.
Array masked_in(Case& c, const Argument& x, const Argument& mask) {
  return require_broadcast(c, mask, shape_of(x))
             ? reference::positions(values_in(mask).expand(shape_of(x)))
             : Array{};
}

}  // namespace

void try_take(Case& c) {
  const DType dtype = c.any_dtype();
  Subscripting shapes(c);
  const Argument& out = c.output("out", dtype, shapes.selected);
  const Argument& x = c.input("x", dtype, shapes.array, c.any_bits());
  shapes.add_indices(c);
  const auto positions = shapes.follow(c, x);
  c.require<DTypeError>(out.dtype == x.dtype);
  c.require<ShapeError>(positions && positions->shape == shape_of(out));
  if (!c.run([&](const Stream& stream) { take(out, x, shapes.views(), stream); })) return;
  expect_values(c, out, reference::take(values_in(x), *positions));
}

void try_put(Case& c) {
  const DType dtype = c.any_dtype();
  Subscripting shapes(c);
  const Reduce reduce = any_reduce(c, dtype);
  const ScatterOptions options{reduce, c.note("include_self", !c.theme.one_in(3)),
                               c.note("deterministic", reduce == Reduce::Set || c.theme.coin())};
  const Values terms = c.terms(reduce, Layout(shapes.selected).count());
  const Argument& out = c.output("out", dtype, shapes.array, terms, Sharing::Inputs);
  const Argument& src = c.input("src", dtype, c.narrowed(shapes.selected), terms);
  shapes.add_indices(c);
  const auto positions = shapes.follow(c, out);
  c.require<DTypeError>(out.dtype == src.dtype);
  require_reduction(c, reduce, out.dtype);
  if (positions) require_broadcast(c, src, positions->shape);
  const Array before = values_in(out);
  const Array values = values_in(src);
  if (!c.run([&](const Stream& stream) { put(out, shapes.views(), src.view(), options, stream); }))
    return;
  const Array expected = reference::put(before, *positions, values, options);
  // An index may have left any bytes in a bool.
  if (out.dtype == DType::Bool) return check(identical(values_in(out).to(out.dtype), expected));
  if (reduce == Reduce::Set) return expect_values(c, out, expected);
  // Shared memory has changed the terms, whose reduction is then no longer exact.
  if (c.outcome() != Outcome::Aliased) check(reference::agree(values_in(out), expected, reduce));
}

void try_nonzero(Case& c) {
  const Argument& x =
      c.input("x", c.numeric_dtype(), c.any_shape(), c.coin() ? c.any_bits() : c.whole(0, 1));
  c.require<DTypeError>(!is_opaque(x.dtype));
  std::optional<Tensor> found;
  if (!c.run([&](const Stream& stream) { found = nonzero(x, stream); })) return;
  check(identical(values_of(*found, c.target().stream), reference::nonzero(values_in(x))));
}

void try_masked_select(Case& c) {
  const Shape shape = c.any_shape();
  const Argument& x = c.input("x", c.numeric_dtype(), c.narrowed(shape), c.any_bits());
  const Argument& mask = any_mask(c, shape);
  const auto common = reference::broadcast(shape_of(x), shape_of(mask));
  c.require<ShapeError>(common.has_value());
  std::optional<Tensor> found;
  if (!c.run([&](const Stream& stream) { found = masked_select(x, mask, stream); }) ||
      is_opaque(x.dtype))
    return;
  const Array expected = reference::take(values_in(x).expand(*common),
                                         reference::positions(values_in(mask).expand(*common)));
  check(close(values_of(*found, c.target().stream), expected,
              [&](int64_t /*i*/) { return x.conjugate ? 0 : -1; }));
}

void try_masked_scatter(Case& c) {
  const DType dtype = c.any_dtype();
  const Shape shape = c.any_shape();
  const Argument& out = c.output("out", dtype, shape, c.any_bits());
  const Argument& mask = any_mask(c, shape);
  const int64_t needed = masked_in(c, out, mask).count();
  const Argument& src =
      c.input("src", dtype, {c.misbehaves() ? needed / 2 : needed + c.between(0, 2)}, c.any_bits());
  c.require<DTypeError>(out.dtype == src.dtype);
  c.require<ShapeError>(src.rank() == 1);
  Array positions = masked_in(c, out, mask);
  if (positions.count() > src.count()) c.report(src.count(), src.count(), src.count());
  const Array before = values_in(out);
  if (!c.run([&](const Stream& stream) { masked_scatter(out, mask, src, stream); })) return;
  positions.values.resize(src.count(), -1);
  positions.shape = shape_of(src);
  expect_values(c, out, reference::put(before, positions, values_in(src)));
}

void try_masked_fill(Case& c) {
  const Shape shape = c.any_shape();
  const Argument& x = c.output("x", c.numeric_dtype(), shape, c.any_bits(), Sharing::SameElements);
  const Argument& mask = any_mask(c, shape);
  const Scalar value = c.note("value", c.coin() ? c.any_scalar() : 1);
  if (c.require<DTypeError>(!is_opaque(x.dtype))) c.require<ValueError>(fits(value, x.dtype));
  const Array positions = masked_in(c, x, mask);
  const Array before = values_in(x);
  if (!c.run([&](const Stream& stream) { masked_fill(x, mask, value, stream); })) return;
  expect_values(c, x,
                reference::put(before, positions, Array::full(x.dtype, {}, number_of(value))));
}

}  // namespace strew::test::fuzz
