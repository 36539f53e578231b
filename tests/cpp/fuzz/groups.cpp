#include "fuzz/operators.h"
#include "support/reference.h"

namespace strew::test::fuzz {
namespace {

// The first entry is not in a group if the first offset is above zero, nor the last if it is low.
Array any_offsets(Case& c, DType dtype, const Shape& shape, int64_t entries) {
  Array offsets = c.indices(entries + 1)(dtype, shape);
  std::ranges::sort(offsets.values, {}, [](Number x) { return x.real(); });
  if (offsets.count() > 0 && c.coin()) {
    offsets.values.back() = Real(entries);
    offsets.values.front() = 0;
  }
  return offsets;
}

Array labels_of_offsets(const Array& offsets, int64_t entries) {
  Array labels = Array::full(DType::Int32, {entries}, kPadding);
  const auto at = [&](int64_t i) {
    return labels.values.begin() + std::llrint(offsets.values[i].real());
  };
  for (int64_t group = 0; group + 1 < offsets.count(); ++group) {
    std::fill(at(group), at(group + 1), Real(group));
  }
  return labels;
}

void expect_grouping(const Case& c, const Grouping& grouping, int64_t size, const Array& labels) {
  if (grouping.size() != size) throw Failure("the size is " + std::to_string(grouping.size()));
  check(identical(values_of(grouping.index(), c.target().stream), labels));
}

// Follows the rows of the entries that have a group. Returns the index of those that count, since
// a GPU skips the others.
Array follow_rows(Case& c, const Argument& rows, int64_t bound, Array index) {
  require_index(c, rows);
  if (!c.require<ShapeError>(shape_of(rows) == index.shape)) return index;
  const Array values = rows.read();
  for (int64_t i = 0; i < index.count(); ++i) {
    const int64_t row = std::llrint(values.values[i].real());
    if (index.values[i].real() == kPadding || (row >= 0 && row < bound)) continue;
    c.report(row, i, bound);
    index.values[i] = kPadding;
  }
  return index;
}

void require_weights(Case& c, const Argument& weights, const Argument& out, int dim,
                     int64_t entries, Reduce reduce) {
  c.require<DTypeError>(weights.dtype == out.dtype && !holds_complex(out.dtype));
  c.require<ValueError>(reduce != Reduce::Set);
  if (weights.rank() == 1) {
    c.require<ShapeError>(weights.count() == entries);
  } else if (c.require<ShapeError>(weights.rank() == out.rank())) {
    for (int d = 0; d < out.rank(); ++d) {
      const int64_t extent = weights.size(d);
      c.require<ShapeError>(d == dim ? extent == entries : extent == 1 || extent == out.size(d));
    }
  }
}

// Each entry's slice, before it is reduced.
Array terms_of(const Argument& src, int dim, int64_t entries, const Argument* rows,
               const Argument* weights) {
  Array terms = src.read();
  const Shape shape = with_extent(terms.shape, dim, entries);
  if (rows != nullptr) {
    terms = reference::gather(terms, dim, reference::spread(rows->read(), dim, shape));
  }
  if (weights == nullptr) return terms;
  const Array factors = weights->rank() == 1 ? reference::spread(weights->read(), dim, shape)
                                             : weights->read().expand(shape);
  for (int64_t i = 0; i < terms.count(); ++i) {
    terms.values[i] =
        reference::combine(terms.values[i], factors.values[i], Reduce::Prod, src.dtype);
  }
  return terms;
}

Array winners_of(Array winners, Array best, int dim, const Array& index, const Array& terms,
                 const ReduceGroupsOptions& options) {
  std::vector<bool> is_held(best.count(), options.include_self);
  for_each_element(terms.shape, [&](Shape where, int64_t i) {
    const int64_t entry = where[dim];
    where[dim] = std::llrint(index.values[entry].real());
    if (where[dim] == kPadding) return;
    const int64_t cell = best.position(where);
    const Real old = best.values[cell].real();
    const Real value = terms.values[i].real();
    const bool loses =
        std::isnan(old) || (options.reduce == Reduce::Amax ? value <= old : value >= old);
    if (options.reduce != Reduce::Set && is_held[cell] && loses) return;
    is_held[cell] = true;
    best.values[cell] = value;
    winners.values[cell] = Real(entry);
  });
  return winners;
}

// The arguments of `reduce_groups`. Those that are left out are null.
struct Reduction {
  Reduction(Case& c, const Shape& shape, int dim, int64_t size) {
    const DType dtype = c.any_dtype();
    const int64_t entries = shape[dim];
    const Reduce reduce = any_reduce(c, dtype);
    options = {reduce, c.note("include_self", !c.theme.one_in(3))};
    const bool selects = reduce == Reduce::Set || reduce >= Reduce::Amin;
    const bool can_weigh = reduce != Reduce::Set && !holds_complex(dtype);
    const bool has_winners = c.theme.coin() && (selects || c.misbehaves());
    const bool has_weights = c.theme.coin() && (can_weigh || c.misbehaves());
    const bool has_rows = c.theme.coin();
    const int64_t source_rows = has_rows ? c.other_extent(shape, dim) : entries;
    const Values terms =
        selects && (has_weights || c.coin()) ? c.whole(0, 9) : c.terms(reduce, entries);

    out = &c.output("out", dtype, with_extent(shape, dim, size), terms);
    if (has_winners) winners = &c.output("winners", DType::Int64, with_extent(shape, dim, size));
    src = &c.input("src", dtype, with_extent(shape, dim, source_rows), terms);
    if (has_rows) rows = &c.index("rows", c.index_dtype(), {entries}, source_rows);
    if (has_weights) {
      Shape lanes = shape;
      for (int64_t& extent : lanes) extent = c.coin() ? extent : 1;
      lanes = c.theme.coin() ? Shape{entries} : with_extent(lanes, dim, entries);
      weights = &c.input("weights", dtype, lanes, reduce == Reduce::Prod ? terms : c.whole(0, 3));
    }
  }

  void require_rules(Case& c, int dim, const Grouping& grouping) const {
    require_reduction(c, options.reduce, out->dtype);
    c.require<DTypeError>(out->dtype == src->dtype);
    if (c.require<ShapeError>(out->rank() > 0 && src->rank() == out->rank())) {
      c.require<ShapeError>(shape_of(*out) == with_extent(shape_of(*src), dim, grouping.size()));
      c.require<ShapeError>(rows != nullptr || src->size(dim) == grouping.entries());
    }
    if (weights != nullptr)
      require_weights(c, *weights, *out, dim, grouping.entries(), options.reduce);
    if (winners != nullptr) {
      c.require<ValueError>(options.reduce == Reduce::Set || options.reduce >= Reduce::Amin);
      c.require<DTypeError>(winners->dtype == DType::Int64);
      c.require<ShapeError>(winners->shape() == out->shape());
    }
  }

  void call(int dim, const Grouping& grouping, const Stream& stream) const {
    ReduceGroupsOptions all = options;
    if (rows != nullptr) all.rows = rows->view();
    if (weights != nullptr) all.weights = weights->view();
    if (winners != nullptr) all.winners = winners->view();
    reduce_groups(*out, dim, grouping, *src, all, stream);
  }

  ReduceGroupsOptions options;
  const Argument* out = nullptr;
  const Argument* winners = nullptr;
  const Argument* src = nullptr;
  const Argument* rows = nullptr;
  const Argument* weights = nullptr;
};

void require_dot_shapes(Case& c, const Argument& out, const Grouping& grouping,
                        const Argument& table, const Argument& src) {
  if (!c.require<ShapeError>((table.rank() == 2 || table.rank() == 3) && src.rank() > 0)) return;
  Shape products = with_extent(shape_of(table), 0, grouping.entries());
  products.pop_back();
  c.require<ShapeError>(shape_of(table) == with_extent(shape_of(src), 0, grouping.size()) &&
                        shape_of(out) == products);
}

}  // namespace

Groups any_groups(Case& c, int64_t entries, int64_t size) {
  const Stream& stream = c.target().stream;
  const auto place = [&](const Array& list) {
    return Guarded(list.dtype, list.shape, c.pick(kStyles), c, stream, &list);
  };
  c.note("groups", size);
  if (c.note("from offsets", size == 0 || c.one_in(4))) {
    const Array offsets = any_offsets(c, DType::Int64, {size + 1}, entries);
    return {Grouping::of_offsets(place(offsets), entries, stream),
            labels_of_offsets(offsets, entries)};
  }
  const Array index = c.indices(size, padding_if(c.one_in(3)))(DType::Int64, {entries});
  return {Grouping::of_index(place(index), size, kPadding, stream), index};
}

void try_grouping_of_index(Case& c) {
  const Shape shape = c.shape_of_rank(1);
  const int64_t bound = c.one_in(5) ? c.size(31) - 1 : c.other_extent(shape, 0);
  std::optional<int64_t> padding;
  if (c.coin()) padding = c.note("padding", c.pick(std::array<int64_t, 4>{-1, 0, bound, -7}));
  const Argument& index = c.index("index", c.index_dtype(), shape, bound, padding);
  const int64_t size = c.note("size", c.misbehaves() ? c.pick(std::array{-1LL, 1LL << 31}) : bound);
  require_index(c, index);
  c.require<ShapeError>(index.rank() == 1);
  c.require<ValueError>(size >= 0 && size <= INT32_MAX);
  Array labels = index.read();
  c.follow(labels, size, padding);

  std::optional<Grouping> grouping;
  const auto call = [&](const Stream& stream) {
    grouping = Grouping::of_index(index, size, padding, stream);
  };
  if (!c.run(call) || !grouping) return;
  for (Number& label : labels.values) {
    if (label.real() < 0 || label.real() >= size || label.real() == padding) label = kPadding;
  }
  expect_grouping(c, *grouping, size, labels);
}

void try_grouping_of_offsets(Case& c) {
  const Shape shape = c.shape_of_rank(1);
  const int64_t limit = c.other_extent(shape, 0);
  const auto values = [&](DType dtype, const Shape& actual) {
    Array list = any_offsets(c, dtype, actual, limit);
    if (list.count() > 0 && c.misbehaves()) {
      list.values[c.between(0, list.count() - 1)] =
          Real(c.pick(std::array<int64_t, 5>{-1, 0, limit, limit + 1, int64_t{1} << 32}));
    }
    return list;
  };
  const Argument& offsets = c.input("offsets", c.index_dtype(), shape, values);
  const int64_t entries =
      c.note("entries", c.misbehaves() ? c.pick(std::array{-1, 1 << 30}) : limit);
  require_index(c, offsets);
  c.require<ShapeError>(offsets.rank() == 1 && !offsets.empty());
  c.require<ValueError>(entries == limit);
  const Array list = offsets.read();
  c.follow(list, entries + 1);
  for (int64_t i = 0; c.is_valid() && i + 1 < list.count(); ++i) {
    const int64_t offset = std::llrint(list.values[i].real());
    const int64_t next = std::llrint(list.values[i + 1].real());
    if (offset > next) c.report(offset, i, next + 1);
  }

  std::optional<Grouping> grouping;
  const auto call = [&](const Stream& stream) {
    grouping = Grouping::of_offsets(offsets, entries, stream);
  };
  if (!c.run(call) || c.outcome() == Outcome::Index) return;
  expect_grouping(c, *grouping, list.count() - 1, labels_of_offsets(list, entries));
}

void try_reduce_groups(Case& c) {
  const Shape shape = c.any_shape(1);
  const int along = any_dim(c, shape);
  const int64_t entries = shape[along];
  const Groups groups = any_groups(c, entries, c.other_extent(shape, along));
  const Reduction job(c, shape, along, groups.grouping.size());
  const int spelled = c.spell(along, shape);
  const int dim = c.wrap(spelled, *job.out);
  job.require_rules(c, dim, groups.grouping);
  Array index = job.out->empty() ? Array::full(DType::Int64, {entries}, kPadding) : groups.index;
  if (job.rows != nullptr)
    index = follow_rows(c, *job.rows, c.is_valid() ? job.src->size(dim) : 0, index);
  const Array before = job.out->read();
  const Array unnamed = job.winners != nullptr ? job.winners->read() : Array{};

  if (!c.run([&](const Stream& stream) { job.call(spelled, groups.grouping, stream); })) return;
  const Array terms = terms_of(*job.src, dim, entries, job.rows, job.weights);
  const Array expected = reference::scatter(before, dim, reference::spread(index, dim, terms.shape),
                                            terms, {job.options.reduce, job.options.include_self});
  check(reference::agree(job.out->read(), expected, job.options.reduce));
  if (job.winners != nullptr) {
    c.expect(*job.winners, winners_of(unnamed, before, dim, index, terms, job.options));
  }
}

void try_dot_groups(Case& c) {
  const DType dtype = c.theme.pick(kFloats);
  const Shape shape = c.shape_of_rank(c.between(2, 3));
  const Groups groups = any_groups(c, shape[0], c.other_extent(shape, 0));
  const int64_t source_rows = c.other_extent(shape, 0);
  const Argument& out = c.output("out", dtype, {shape.begin(), shape.end() - 1});
  const Argument& table = c.input("table", dtype, with_extent(shape, 0, groups.grouping.size()),
                                  c.terms(Reduce::Sum, shape.back()));
  const Argument& src = c.input("src", dtype, with_extent(shape, 0, source_rows), c.whole(-2, 2));
  const Argument& rows = c.index("rows", c.index_dtype(), {shape[0]}, source_rows);
  c.require<DTypeError>(is_float(out.dtype) && table.dtype == out.dtype && src.dtype == out.dtype);
  require_dot_shapes(c, out, groups.grouping, table, src);
  const Array index =
      follow_rows(c, rows, c.is_valid() ? src.size(0) : 0,
                  table.empty() ? Array::full(DType::Int64, {shape[0]}, kPadding) : groups.index);

  const auto call = [&](const Stream& stream) {
    dot_groups(out, groups.grouping, table, src, rows, stream);
  };
  if (!c.run(call)) return;
  const Array own = reference::gather(table.read(), 0, reference::spread(index, 0, shape));
  const Array read = reference::gather(src.read(), 0, reference::spread(rows.read(), 0, shape));
  const Array expected = Array::of(dtype, shape_of(out), [&](int64_t i) {
    Real sum = 0;
    if (index.values[i / (out.count() / shape[0])].real() == kPadding) return sum;
    for (int64_t k = i * shape.back(); k < (i + 1) * shape.back(); ++k) {
      sum += own.values[k].real() * read.values[k].real();
    }
    return sum;
  });
  check(reference::agree(out.read(), expected, Reduce::Sum));
}

}  // namespace strew::test::fuzz
