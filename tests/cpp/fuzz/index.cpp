#include "fuzz/operators.h"
#include "support/reference.h"

namespace strew::test::fuzz {
namespace {

// The shapes of an index, or of the slices that it names, and of the table that it points into.
struct Indexing {
  explicit Indexing(Case& c)
      : entries(c.any_shape()),
        dim(any_dim(c, entries)),
        table(with_extent(entries, dim, c.other_extent(entries, dim))) {
    if (c.one_in(4)) std::swap(entries, table);
  }

  int64_t bound() const { return table.empty() ? 1 : table[dim]; }
  int64_t length() const { return entries.empty() ? 1 : entries[dim]; }
  Shape list(Case& c) const { return length() == 1 && c.coin() ? Shape{} : Shape{length()}; }

  Shape entries;
  int dim;
  Shape table;
};

// Sometimes larger in one dimension other than `kept`.
Shape grown(Case& c, Shape shape, int kept = -1) {
  const int d = any_dim(c, shape);
  if (!shape.empty() && d != kept && c.one_in(4)) shape[d] += c.between(1, 3);
  return shape;
}

void require_within(Case& c, const Argument& index, const Argument& x, int free_dim = -1) {
  const Shape inner = at_least_1d(index);
  const Shape outer = at_least_1d(x);
  if (!c.require<ShapeError>(inner.size() == outer.size())) return;
  for (int d = 0; d < std::ssize(inner); ++d) {
    c.require<ShapeError>(d == free_dim || inner[d] <= outer[d]);
  }
}

void require_slices(Case& c, const Argument& slices, const Argument& table, int dim,
                    const Argument& index) {
  require_index(c, index);
  c.require<ShapeError>(index.rank() <= 1 && slices.rank() == table.rank() &&
                        at_least_1d(slices) == with_extent(at_least_1d(table), dim, index.count()));
}

bool can_reduce(Reduce reduce, DType dtype) {
  return is_opaque(dtype) ? reduce == Reduce::Set : reference::is_defined(reduce, dtype);
}

ScatterOptions any_options(Case& c, DType dtype) {
  return {any_reduce(c, dtype), c.note("include_self", !c.theme.one_in(3)),
          c.note("deterministic", c.theme.coin()), c.note("skip_padding", c.theme.one_in(4))};
}

// Of the entries that set one element, any may win on a GPU.
void accept_any_winner(Array& expected, const Array& actual, int dim, const Array& index,
                       const Array& src) {
  const auto same = [](Real a, Real b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  for_each_element(index.shape, [&](Shape where, int64_t i) {
    const Number value = src.at(where);
    where[dim] = std::llrint(index.values[i].real());
    if (where[dim] < 0 || where[dim] >= actual.shape[dim]) return;
    const Number found = actual.at(where);
    if (same(found.real(), value.real()) && same(found.imag(), value.imag())) {
      expected.values[expected.position(where)] = found;
    }
  });
}

// `src` is null for a scatter of `number`.
void finish_scatter(Case& c, const Argument& out, int spelled, const Argument& index,
                    const Argument* src, const Scalar& number, const ScatterOptions& options) {
  const int dim = c.wrap(spelled, out);
  require_reduction(c, options.reduce, out.dtype);
  if (!index.empty()) {
    require_index(c, index);
    require_within(c, index, out, dim);
    if (src != nullptr) require_within(c, index, *src);
  }
  const Array before = out.read();
  const Array places = index.read();
  c.follow(places, before.shape[dim], padding_if(options.skip_padding));

  const auto call = [&](const Stream& stream) {
    src != nullptr ? scatter(out, spelled, index, src->view(), options, stream)
                   : scatter(out, spelled, index, number, options, stream);
  };
  if (!c.run(call)) return;
  const Array values =
      src != nullptr ? src->read() : Array::full(out.dtype, {1}, number_of(number));
  Array expected = reference::scatter(before, dim, places, values, options);
  if (options.reduce != Reduce::Set)
    return check(reference::agree(out.read(), expected, options.reduce));
  if (!c.on_cpu() && !options.deterministic) {
    accept_any_winner(expected, out.read(), dim, places, values);
  }
  c.expect(out, expected);
}

}  // namespace

Reduce any_reduce(Case& c, DType dtype) {
  const Reduce reduce = c.any_up_to(Reduce::Amax);
  const Reduce otherwise = is_opaque(dtype) ? Reduce::Set : Reduce::Sum;
  const bool stands = reduce > Reduce::Amax || can_reduce(reduce, dtype) || c.misbehaves();
  return c.note("reduce", stands ? reduce : otherwise);
}

void require_reduction(Case& c, Reduce reduce, DType dtype) {
  if (c.require<ValueError>(reduce <= Reduce::Amax))
    c.require<DTypeError>(can_reduce(reduce, dtype));
}

void try_gather(Case& c) {
  const DType dtype = c.any_dtype();
  const Indexing shapes(c);
  const bool skips = c.note("skip_padding", c.theme.one_in(4));
  const Argument& out = c.output("out", dtype, shapes.entries);
  const Argument& x = c.input("x", dtype, grown(c, shapes.table, shapes.dim), c.any_bits());
  const Argument& index = c.index("index", c.index_dtype(), shapes.entries, shapes.bound(),
                                  padding_if(skips), shapes.dim);
  const int spelled = c.spell(shapes.dim, shapes.table);
  const int dim = c.wrap(spelled, x);
  c.require<DTypeError>(out.dtype == x.dtype);
  c.require<ShapeError>(out.shape() == index.shape());
  if (!index.empty()) {
    require_index(c, index);
    require_within(c, index, x, dim);
  }
  const Array places = index.read();
  c.follow(places, at_least_1d(x)[dim], padding_if(skips));

  if (!c.run([&](const Stream& stream) { gather(out, x, spelled, index, {skips}, stream); }))
    return;
  c.expect(out, reference::gather(x.read(), dim, places));
}

void try_index_select(Case& c) {
  const DType dtype = c.any_dtype();
  const Indexing shapes(c);
  const bool skips = c.note("skip_padding", c.theme.one_in(4));
  const Argument& out = c.output("out", dtype, shapes.entries);
  const Argument& x = c.input("x", dtype, shapes.table, c.any_bits());
  const DType index_dtype = c.index_dtype();
  const Argument& index =
      c.index("index", index_dtype, shapes.list(c), shapes.bound(), padding_if(skips));
  const int spelled = c.spell(shapes.dim, shapes.table);
  const int dim = c.wrap(spelled, x);
  c.require<DTypeError>(out.dtype == x.dtype);
  require_slices(c, out, x, dim, index);
  const Array places = index.read();
  if (!out.empty()) c.follow(places, at_least_1d(x)[dim], padding_if(skips));

  const auto call = [&](const Stream& stream) {
    index_select(out, x, spelled, index, {skips}, stream);
  };
  if (!c.run(call)) return;
  c.expect(out, reference::gather(x.read(), dim, reference::spread(places, dim, at_least_1d(out))));
}

void try_scatter(Case& c) {
  const DType dtype = c.any_dtype();
  const Indexing shapes(c);
  const ScatterOptions options = any_options(c, dtype);
  const Values terms = c.terms(options.reduce, shapes.length());
  const Argument& out = c.output("out", dtype, grown(c, shapes.table, shapes.dim), terms);
  const Argument& src = c.input("src", dtype, grown(c, shapes.entries), terms);
  const Argument& index = c.index("index", c.index_dtype(), shapes.entries, shapes.bound(),
                                  padding_if(options.skip_padding), shapes.dim);
  c.require<DTypeError>(out.dtype == src.dtype);
  finish_scatter(c, out, c.spell(shapes.dim, shapes.table), index, &src, 0, options);
}

void try_scatter_of_number(Case& c) {
  const DType dtype = c.numeric_dtype();
  const Indexing shapes(c);
  const ScatterOptions options = any_options(c, dtype);
  const Values terms = c.terms(options.reduce, shapes.length());
  const Argument& out = c.output("out", dtype, grown(c, shapes.table, shapes.dim), terms);
  const Argument& index = c.index("index", c.index_dtype(), shapes.entries, shapes.bound(),
                                  padding_if(options.skip_padding), shapes.dim);
  const bool rounds =
      !holds_integers(out.dtype) && options.reduce >= Reduce::Sum && options.reduce <= Reduce::Mean;
  const bool can_turn = holds_complex(dtype) || c.misbehaves();
  const std::array<Scalar, 4> units{1, -1, -1.0, std::complex<double>(0, 1)};
  const Scalar number = c.note(
      "src", !rounds && !c.one_in(4) ? c.any_scalar() : units.at(c.between(0, can_turn ? 3 : 2)));
  if (c.require<DTypeError>(!is_opaque(out.dtype))) c.require<ValueError>(fits(number, out.dtype));
  finish_scatter(c, out, c.spell(shapes.dim, shapes.table), index, nullptr, number, options);
}

void try_index_add(Case& c) {
  const DType dtype = c.numeric_dtype();
  const Indexing shapes(c);
  const std::array<Scalar, 5> odd{0.5, 0, 300, -3, std::complex<double>(1, -1)};
  const bool scales = c.theme.coin();
  const IndexAddOptions options{
      c.note("alpha", !scales                                 ? 1
                      : shapes.length() < 1000 && c.one_in(3) ? c.pick(odd)
                                                              : -2),
      c.note("deterministic", c.theme.coin()), c.note("skip_padding", c.theme.one_in(4))};
  const Values terms = c.terms(Reduce::Sum, shapes.length());
  const Argument& out = c.output("out", dtype, shapes.table, terms);
  const Argument& src = c.input("src", dtype, shapes.entries, terms);
  const DType index_dtype = c.index_dtype();
  const Argument& index = c.index("index", index_dtype, shapes.list(c), shapes.bound(),
                                  padding_if(options.skip_padding));
  const int spelled = c.spell(shapes.dim, shapes.table);
  const int dim = c.wrap(spelled, out);
  c.require<DTypeError>(out.dtype == src.dtype && !is_opaque(out.dtype));
  c.require<DTypeError>(!holds_integers(out.dtype) ||
                        std::holds_alternative<int64_t>(options.alpha.value()));
  c.require<ValueError>(fits(options.alpha, out.dtype));
  require_slices(c, src, out, dim, index);
  const Array before = out.read();
  const Array places = index.read();
  if (!src.empty()) c.follow(places, before.shape[dim], padding_if(options.skip_padding));

  const auto call = [&](const Stream& stream) {
    index_add(out, spelled, index, src, options, stream);
  };
  if (!c.run(call)) return;
  Array values = src.read();
  for (Number& value : values.values) {
    value = reference::combine(value, number_of(options.alpha), Reduce::Prod, out.dtype);
  }
  const Array expected = reference::scatter(
      before, dim, reference::spread(places, dim, values.shape), values, {Reduce::Sum});
  check(reference::agree(out.read(), expected, Reduce::Sum));
}

}  // namespace strew::test::fuzz
