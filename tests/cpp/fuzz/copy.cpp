#include "fuzz/operators.h"

namespace strew::test::fuzz {
namespace {

void require_conversion(Case& c, const Argument& to, const Argument& from) {
  c.require<DTypeError>(to.dtype == from.dtype || (!is_opaque(to.dtype) && !is_opaque(from.dtype)));
}

DType source_dtype(Case& c, DType dtype) {
  return is_opaque(dtype) || c.theme.coin() ? dtype : c.numeric_dtype();
}

bool broadcasts(Ints from, Ints to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(),
                    [](int64_t a, int64_t b) { return a == 1 || a == b; });
}

}  // namespace

Array converted(Array x, DType dtype) {
  if (!holds_integers(x.dtype) && holds_integers(dtype) && dtype != DType::Bool) {
    const Real limit = dtype == DType::Int64 || dtype == DType::UInt8 ? 0x1p63 : 0x1p31;
    for (Number& value : x.values) value = std::abs(value.real()) < limit ? value : -limit;
  }
  return x.dtype == dtype ? x : x.to(dtype);
}

void try_copy(Case& c) {
  const DType dtype = c.any_dtype();
  const Shape shape = c.any_shape();
  Shape smaller = shape;
  if (c.one_in(6)) {
    for (int64_t& extent : smaller) extent = c.one_in(3) ? 1 : extent;
    smaller.erase(smaller.begin(), smaller.begin() + c.between(0, std::ssize(shape)) / 2);
  }
  const int64_t on_host = c.between(0, 5);
  if (on_host == 0) c.next_on_host();
  const Argument& dst = c.output("dst", dtype, shape, {}, Sharing::Inputs);
  if (on_host == 1) c.next_on_host();
  const Argument& src = c.input("src", source_dtype(c, dtype), smaller, c.any_bits());
  require_conversion(c, dst, src);
  c.require<ShapeError>(broadcasts(src.shape(), dst.shape()));

  const Array values = src.read();
  if (!c.run([&](const Stream& stream) { copy(dst, src, stream); })) return;
  c.expect(dst, converted(values, stand_in(dst.dtype)).expand(at_least_1d(dst)));
}

void try_fill_with_number(Case& c) {
  const DType dtype = c.numeric_dtype();
  const Argument& x = c.output("x", dtype, c.any_shape(), {}, Sharing::Anything);
  const Scalar value = c.note("value", c.any_scalar());
  if (c.require<DTypeError>(!is_opaque(x.dtype))) c.require<ValueError>(fits(value, x.dtype));

  if (!c.run([&](const Stream& stream) { fill(x, value, stream); })) return;
  c.expect(x, Array::full(x.dtype, at_least_1d(x), number_of(value)));
}

void try_fill_with_view(Case& c) {
  const DType dtype = c.any_dtype();
  const Argument& x = c.output("x", dtype, c.any_shape(), {}, Sharing::Anything);
  if (c.one_in(4)) c.next_on_host();
  const Argument& value = c.input("value", source_dtype(c, dtype), {}, c.any_bits());
  require_conversion(c, x, value);
  c.require<ShapeError>(value.rank() == 0);
  if (value.buffer->device() != Device::cpu()) {
    Shape distinct = shape_of(x);
    for (int d = 0; d < x.rank() && !x.empty(); ++d) distinct[d] = x.stride(d) == 0 ? 1 : x.size(d);
    c.require<OverlapError>(!Argument("x", x.dtype, {distinct, x.strides()}, {}).overlaps_itself());
  }

  const Array element = value.read();
  if (!c.run([&](const Stream& stream) { fill(x, value.view(), stream); })) return;
  c.expect(x, converted(element, stand_in(x.dtype)).expand(at_least_1d(x)));
}

void try_zero(Case& c) {
  const DType dtype = c.any_dtype();
  const Argument& x = c.output("x", dtype, c.any_shape(), {}, Sharing::Anything);
  if (!c.run([&](const Stream& stream) { zero(x, stream); })) return;
  c.expect(x, Array::full(stand_in(x.dtype), at_least_1d(x), 0));
}

}  // namespace strew::test::fuzz
