// Each view method is checked by where a few of its result's elements must have come from.
#include <functional>
#include <numeric>

#include "fuzz/planner/target.h"
#include "strew/strew.h"

namespace strew::test::planner {
namespace {

Shape shape_of(const Layout& x) { return {x.shape().begin(), x.shape().end()}; }

Exact offset_of(const Tensor& x, const Shape& where) {
  Exact offset = x.offset();
  for (int d = 0; d < x.rank(); ++d) offset += Exact{where[d]} * x.stride(d);
  return offset;
}

Shape coordinates_of(int64_t position, Ints shape) {
  Shape where(shape.size());
  for (size_t d = shape.size(); d-- > 0; position /= shape[d]) where[d] = position % shape[d];
  return where;
}

Exact offset_at(const Tensor& x, int64_t position) {
  return offset_of(x, coordinates_of(position, x.shape()));
}

// `source(position, coordinates)` is where an element of `view` must lie.
void ensure_elements(const Tensor& view, const std::function<Exact(int64_t, Shape)>& source) {
  const int64_t last = view.count() - 1;
  for (const int64_t position : {int64_t{0}, int64_t{1}, last / 7, last / 2, last - 1, last}) {
    if (position < 0 || position > last) continue;
    const Shape where = coordinates_of(position, view.shape());
    ensure(offset_of(view, where) == source(position, where), "a view holds the right elements");
  }
}

void ensure_same_order(const Tensor& view, const Tensor& x) {
  ensure(view.count() == x.count(), "a view keeps the count");
  ensure_elements(view, [&](int64_t i, const Shape& /*where*/) { return offset_at(x, i); });
}

int any_dim(Choices& choices, const Tensor& x) {
  return choices.below(2 * x.rank() + 3) - x.rank() - 1;
}

int wrapped(int64_t dim, const Tensor& x) {
  ensure(dim >= -x.rank() && dim < x.rank(), "a dimension that is accepted exists");
  return static_cast<int>(dim < 0 ? dim + x.rank() : dim);
}

std::optional<int64_t> any_bound(Choices& choices) {
  return choices.below(3) == 0 ? std::nullopt : std::optional(choices.number());
}

Tensor as_strided(Choices& choices, const Tensor& x) {
  const Shape shape = choices.numbers(choices.rank());
  const Shape strides = choices.numbers(shape.size());
  const std::optional<int64_t> offset = any_bound(choices);
  Tensor view = x.as_strided(shape, strides, offset);
  ensure(view.shape() == shape && view.strides() == strides, "as_strided takes the layout");
  ensure(view.offset() == offset.value_or(x.offset()), "as_strided takes the offset");
  return view;
}

Tensor permute(Choices& choices, const Tensor& x) {
  Shape dims(x.rank());
  std::iota(dims.begin(), dims.end(), 0);
  for (int d = 1; d < x.rank(); ++d) std::swap(dims[d], dims[choices.below(d + 1)]);
  if (x.rank() > 0 && choices.below(4) == 1) dims[choices.below(x.rank())] = choices.number();
  Tensor view = x.permute(dims);
  std::vector<bool> is_named(x.rank());
  for (int d = 0; d < x.rank(); ++d) {
    const int from = wrapped(dims[d], x);
    ensure(!is_named[from], "permute names a dimension once");
    is_named[from] = true;
    ensure(view.size(d) == x.size(from) && view.stride(d) == x.stride(from), "permute moves axes");
  }
  return view;
}

Tensor slice(Choices& choices, const Tensor& x) {
  const int dim = any_dim(choices, x);
  const std::optional<int64_t> start = any_bound(choices);
  const std::optional<int64_t> stop = any_bound(choices);
  const int64_t step = choices.number();
  Tensor view = x.slice(dim, start, stop, step);

  const int d = wrapped(dim, x);
  const Exact size = x.size(d);
  const auto clamped = [&](Exact i) {
    return std::clamp<Exact>(i < 0 ? i + size : i, step > 0 ? 0 : -1, step > 0 ? size : size - 1);
  };
  const Exact first = clamped(start ? *start : step > 0 ? 0 : size);
  const Exact end = clamped(stop ? *stop : step > 0 ? size : -size - 1);
  Shape shape = shape_of(x);
  shape[d] =
      static_cast<int64_t>(std::max<Exact>((end - first + step - (step > 0 ? 1 : -1)) / step, 0));
  ensure(view.shape() == shape, "a slice has Python's length");
  ensure_elements(view, [&](int64_t /*i*/, Shape where) {
    where[d] = static_cast<int64_t>(first + Exact{where[d]} * step);
    return offset_of(x, where);
  });
  return view;
}

Tensor select(Choices& choices, const Tensor& x) {
  const int dim = any_dim(choices, x);
  const int64_t index = choices.number();
  Tensor view = x.select(dim, index);
  const int d = wrapped(dim, x);
  Shape shape = shape_of(x);
  shape.erase(shape.begin() + d);
  ensure(view.shape() == shape && index >= -x.size(d) && index < x.size(d), "select drops an axis");
  ensure_elements(view, [&](int64_t /*i*/, Shape where) {
    where.insert(where.begin() + d, index < 0 ? index + x.size(d) : index);
    return offset_of(x, where);
  });
  return view;
}

Tensor expand(Choices& choices, const Tensor& x) {
  Shape shape = choices.numbers(choices.below(3));
  const auto added = std::ssize(shape);
  for (const int64_t size : x.shape()) {
    shape.push_back(size == 1 || choices.below(8) == 1 ? choices.number() : size);
  }
  Tensor view = x.expand(shape);
  for (int d = 0; d < x.rank(); ++d) {
    if (shape[added + d] == -1) shape[added + d] = x.size(d);
    ensure(x.size(d) == 1 || shape[added + d] == x.size(d), "expand repeats only units");
  }
  ensure(view.shape() == shape, "expand gives the shape");
  ensure_elements(view, [&](int64_t /*i*/, Shape where) {
    where.erase(where.begin(), where.begin() + added);
    for (int d = 0; d < x.rank(); ++d) where[d] %= x.size(d);
    return offset_of(x, where);
  });
  return view;
}

Tensor squeeze(Choices& choices, const Tensor& x) {
  const int kind = choices.below(3);
  const int dim = any_dim(choices, x);
  Tensor view = kind == 0 ? x.squeeze() : kind == 1 ? x.squeeze(dim) : x.unsqueeze(dim);
  ensure_same_order(view, x);
  return view;
}

// Whether any strides give `shape` the elements of `x`.
bool has_view_as(const Tensor& x, const Shape& shape) {
  const Layout dense(shape);
  for (int64_t i = 0; i < x.count(); ++i) {
    const Shape where = coordinates_of(i, shape);
    Exact offset = x.offset();
    for (int d = 0; d < dense.rank(); ++d) {
      if (where[d] > 0) offset += where[d] * (offset_at(x, dense.stride(d)) - x.offset());
    }
    if (offset != offset_at(x, i)) return false;
  }
  return true;
}

Tensor reshape(Choices& choices, const Tensor& x) {
  Shape shape = choices.numbers(choices.rank());
  if (choices.below(4) == 0) {
    Tensor view = x.reshape(shape);
    ensure_same_order(view, x);
    return view;
  }
  int64_t rest = std::max<int64_t>(x.count(), 1);
  for (int64_t& extent : shape) rest /= extent = std::gcd(rest, extent & INT64_MAX);
  shape.push_back(x.empty() ? 0 : rest);
  if (shape.size() > kMaxRank) return x;
  try {
    Tensor view = x.reshape(shape);
    ensure(view.shape() == shape, "reshape gives the shape");
    ensure_same_order(view, x);
    return view;
  } catch (const ShapeError&) {
    ensure(x.count() > kFew || !has_view_as(x, shape), "reshape finds a view if there is one");
    return x;
  }
}

}  // namespace

void try_layout(Choices& choices) {
  const Shape shape = choices.numbers(choices.rank());
  const bool is_dense = choices.below(3) == 0;
  Shape strides = choices.numbers(shape.size());
  const bool is_empty = std::ranges::count(shape, 0) != 0;
  constexpr Exact kMostOffset = Exact{1} << 57;
  bool is_valid = shape.size() <= kMaxRank;
  bool is_contiguous = true;
  Exact count = 1;
  Exact lowest = 0;
  Exact highest = 0;
  for (size_t d = shape.size(); is_valid && d-- > 0;) {
    if (is_dense) strides[d] = static_cast<int64_t>(count);
    is_contiguous &= is_empty || shape[d] == 1 || strides[d] == count;
    count *= std::max<int64_t>(shape[d], 1);
    const Exact reach = is_empty ? 0 : (Exact{shape[d]} - 1) * strides[d];
    (reach < 0 ? lowest : highest) += reach;
    is_valid =
        shape[d] >= 0 && count <= INT64_MAX && lowest >= -kMostOffset && highest <= kMostOffset;
  }

  try {
    const Layout layout = is_dense ? Layout(shape) : Layout(shape, strides);
    ensure(is_valid, "a layout past the limits is refused");
    ensure(layout.shape() == shape && layout.strides() == strides, "a layout keeps its numbers");
    ensure(layout.count() == (is_empty ? 0 : count), "a layout counts its elements");
    ensure(layout.lowest_offset() == lowest && layout.highest_offset() == highest,
           "a layout knows its span");
    ensure(layout.is_contiguous() == is_contiguous, "a layout knows whether it is dense");
  } catch (const ShapeError&) {
    ensure(!is_valid, "a layout within the limits is accepted");
  }
}

void try_views(Choices& choices) {
  constexpr int64_t kCapacity = 360;
  const Tensor storage = Tensor::allocate({kCapacity}, DType::Int16);
  constexpr std::array kMethods{as_strided, permute, slice, select, expand, squeeze, reshape};
  for (Tensor x = storage; !choices.is_spent();) {
    try {
      x = kMethods[choices.below(kMethods.size())](choices, x);
    } catch (const Error&) {
      continue;
    }
    if (x.empty()) continue;
    ensure(x.offset() + x.lowest_offset() >= 0 && x.offset() + x.highest_offset() < kCapacity,
           "a view stays inside its storage");
    ensure(x.data() == static_cast<int16_t*>(storage.data()) + x.offset(),
           "a view starts at its offset");
  }
}

}  // namespace strew::test::planner
