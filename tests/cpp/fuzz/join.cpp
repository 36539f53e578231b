#include "check/reference/joins.h"
#include "fuzz/operators.h"

namespace strew::test::fuzz {

void try_concatenate(Case& c) {
  const DType dtype = c.any_dtype();
  const Shape shape = c.any_shape(1);
  const int given = c.spell(any_dim(c, shape), shape);
  const Argument& out = c.output("out", dtype, shape);
  const int dim = c.wrap(given, out);
  const int along = std::min<int>(dim, std::ssize(shape) - 1);

  std::vector<const Argument*> parts;
  int64_t total = 0;
  for (int64_t count = c.size(shape[along] < 100 ? 5 : 2), left = shape[along]; count > 0;
       --count) {
    const int64_t extent = count == 1 ? left : std::min(left, c.between(0, 2 * left / count + 1));
    left -= extent;
    const Argument& part = c.input("part", dtype, with_extent(shape, along, extent), c.any_bits());
    parts.push_back(&part);
    const bool converts = part.dtype != out.dtype;
    c.require<DTypeError>(!converts || (!is_opaque(part.dtype) && !is_opaque(out.dtype)));
    if (!c.require<ShapeError>(part.rank() == out.rank())) continue;
    c.require<ShapeError>(with_extent(shape_of(part), dim, 0) ==
                          with_extent(shape_of(out), dim, 0));
    total += at_least_1d(part)[dim];
  }
  c.require<ShapeError>(total == at_least_1d(out)[dim]);

  std::vector<Array> values;
  values.reserve(parts.size());
  for (const Argument* part : parts) values.push_back(converted(part->read(), stand_in(out.dtype)));
  const auto call = [&](const Stream& stream) {
    std::vector<ConstView> views;
    views.reserve(parts.size());
    for (const Argument* part : parts) views.push_back(part->view());
    concatenate(out, views, given, stream);
  };
  if (c.run(call)) c.expect(out, reference::concatenate(stand_in(out.dtype), values, dim));
}

void try_pad(Case& c) {
  const DType dtype = c.any_dtype();
  const Shape padded = c.any_shape();
  Shape shape;
  Shape before;
  // Each padded dimension triples the boxes.
  for (int left = 3; const int64_t extent : padded) {
    const int64_t most = c.coin() && left-- > 0 ? extent / 3 + (c.one_in(20) ? 2 : 0) : 0;
    before.push_back(c.note("before", c.between(-most / 2, most)));
    shape.push_back(std::max<int64_t>(extent - before.back() - c.between(-most / 2, most), 0));
  }
  const Argument& out = c.output("out", dtype, padded);
  const Argument& x = c.input("x", dtype, shape, c.any_bits());
  PadOptions options{c.note("mode", c.any_up_to(PadMode::Wrap))};
  if (!is_opaque(dtype) && c.coin()) options.value = c.note("value", c.any_scalar());

  c.require<DTypeError>(out.dtype == x.dtype);
  c.require<ValueError>(options.mode <= PadMode::Wrap);
  if (options.value && c.require<DTypeError>(!is_opaque(out.dtype))) {
    c.require<ValueError>(fits(*options.value, out.dtype));
  }
  std::optional<Array> positions;
  if (c.require<ShapeError>(out.rank() == std::ssize(before) && x.rank() == out.rank())) {
    positions = reference::padded_positions(shape_of(out), shape_of(x), before, options.mode);
    c.require<ShapeError>(positions.has_value());
  }

  const Array values = x.read();
  if (!c.run([&](const Stream& stream) { pad(out, x, before, options, stream); })) return;
  const Number value = options.value ? number_of(*options.value) : Number(0);
  c.expect(out, reference::pad(values, positions.value(), value).expand(at_least_1d(out)));
}

}  // namespace strew::test::fuzz
