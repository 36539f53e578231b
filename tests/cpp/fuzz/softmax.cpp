#include "fuzz/operators.h"
#include "support/reference.h"

namespace strew::test::fuzz {
namespace {

using reference::Approximation;

bool widens(DType narrow, DType wide) {
  return (narrow == DType::Float16 || narrow == DType::BFloat16) && wide == DType::Float32;
}

DType maybe_wider(Case& c, DType dtype) {
  return widens(dtype, DType::Float32) && c.theme.one_in(3) ? DType::Float32 : dtype;
}

// Near or far from zero, flat or steep, and some with masks or a value that spoils its line.
Values logits(Case& c) {
  return [&c](DType dtype, const Shape& shape) {
    const Real centre = c.pick(std::array{0, 0, 0, -1000, 1000});
    Array x = c.noise(DType::Float64, shape, c.pick(std::array{1, 12, 12, 120}));
    const int64_t masked = is_float(dtype) && c.one_in(4) ? c.between(1, 10) : 0;
    for (Number& value : x.values) value = c.between(0, 9) < masked ? -kInf : value + centre;
    if (is_float(dtype) && x.count() > 0 && c.one_in(12)) {
      x.values[c.between(0, x.count() - 1)] = c.coin() ? kNan : kInf;
    }
    return x;
  };
}

Values gradients(Case& c) {
  return [&c](DType /*dtype*/, const Shape& shape) { return c.noise(DType::Float64, shape, 2); };
}

Values results(Case& c, SoftmaxKind kind) {
  return [&c, kind](DType /*dtype*/, const Shape& shape) {
    Array y = c.noise(DType::Float64, shape, 0.5);
    for (Number& value : y.values)
      value = (value.real() + 0.5) * (kind == SoftmaxKind::Log ? -9 : 1);
    return y;
  };
}

Approximation forward(const Array& x, int dim, SoftmaxKind kind) {
  Approximation y = reference::softmax(x, dim, kind == SoftmaxKind::Log);
  if (kind != SoftmaxKind::Safe) return y;
  const Array zeros = Array::full(DType::Int64, x.shape, 0);
  const Array peaks = reference::scatter(Array::full(x.dtype, with_extent(x.shape, dim, 1), -kInf),
                                         dim, zeros, x, {Reduce::Amax});
  for_each_element(x.shape, [&](const Shape& where, int64_t i) {
    if (peaks.at(where).real() == -kInf) y.values.values[i] = y.scales[i] = 0;
  });
  return y;
}

// A GPU may flush what is subnormal in float32.
void expect_near(const Case& c, const Argument& out, Approximation exact) {
  if (!c.on_cpu() && out.dtype != DType::Float64) {
    for (Real& scale : exact.scales) scale += 0x1p-126L / epsilon_of(DType::Float32) / 8;
  }
  check(reference::agree(out.read(), exact));
}

void require_alike(Case& c, const Argument& out, const Argument& x) {
  c.require<DTypeError>(is_float(x.dtype));
  c.require<ShapeError>(out.shape() == x.shape());
}

struct Lines {
  explicit Lines(Case& c)
      : dtype(c.theme.pick(kFloats)),
        shape(c.any_shape()),
        along(any_dim(c, shape)),
        spelled(c.spell(along, shape)) {}

  Groups groups(Case& c) const {
    const int64_t entries = shape.empty() ? 1 : shape[along];
    return any_groups(c, entries, c.other_extent({entries}, 0));
  }

  DType dtype;
  Shape shape;
  int along;
  int spelled;
};

}  // namespace

void try_softmax(Case& c, SoftmaxKind kind) {
  const Lines lines(c);
  const Argument& out =
      c.output("out", maybe_wider(c, lines.dtype), lines.shape, {}, Sharing::SameElements);
  const Argument& x = c.input("x", lines.dtype, lines.shape, logits(c));
  const int dim = c.wrap(lines.spelled, out);
  require_alike(c, out, x);
  c.require<DTypeError>(out.dtype == x.dtype || widens(x.dtype, out.dtype));

  const Array values = x.read();
  const auto op = std::array{softmax, safe_softmax, log_softmax}[static_cast<size_t>(kind)];
  if (!c.run([&](const Stream& stream) { op(out, x, lines.spelled, stream); })) return;
  expect_near(c, out, forward(values, dim, kind));
}

void try_softmax_backward(Case& c, SoftmaxKind kind) {
  const Lines lines(c);
  const DType wide = maybe_wider(c, lines.dtype);
  const Argument& out = c.output("out", lines.dtype, lines.shape, {}, Sharing::SameElements);
  const Argument& grad = c.input("grad", wide, lines.shape, gradients(c));
  const Argument& y = c.input("y", wide, lines.shape, results(c, kind));
  const int dim = c.wrap(lines.spelled, out);
  require_alike(c, out, grad);
  require_alike(c, out, y);
  c.require<DTypeError>(grad.dtype == y.dtype &&
                        (out.dtype == y.dtype || widens(out.dtype, y.dtype)));

  const bool log = kind == SoftmaxKind::Log;
  const std::array values{grad.read(), y.read()};
  const auto op = log ? log_softmax_backward : softmax_backward;
  if (!c.run([&](const Stream& stream) { op(out, grad, y, lines.spelled, stream); })) return;
  expect_near(c, out, reference::softmax_backward(values[0], values[1], dim, log));
}

void try_softmax_groups(Case& c) {
  const Lines lines(c);
  const Groups groups = lines.groups(c);
  const SoftmaxKind kind = c.note("kind", c.any_up_to(SoftmaxKind::Log));
  const Argument& out = c.output("out", lines.dtype, lines.shape, {}, Sharing::SameElements);
  const Argument& x = c.input("x", lines.dtype, lines.shape, logits(c));
  const int dim = c.wrap(lines.spelled, out);
  require_alike(c, out, x);
  c.require<ValueError>(kind <= SoftmaxKind::Log);
  c.require<DTypeError>(out.dtype == x.dtype);
  c.require<ShapeError>(at_least_1d(out)[dim] == groups.index.count());

  const Array values = x.read();
  const auto call = [&](const Stream& stream) {
    softmax_groups(out, lines.spelled, groups.grouping, x, kind, stream);
  };
  if (!c.run(call)) return;
  const auto dense = [&](const Array& part, const Array& /*same*/) {
    return forward(part, 0, kind);
  };
  const Real blank = kind == SoftmaxKind::Log ? -kInf : 0;
  expect_near(c, out, reference::by_group(values, values, dim, groups.index, blank, dense));
}

void try_softmax_groups_backward(Case& c) {
  const Lines lines(c);
  const Groups groups = lines.groups(c);
  const SoftmaxKind kind = c.note("kind", c.any_up_to(SoftmaxKind::Log));
  const Argument& out = c.output("out", lines.dtype, lines.shape, {}, Sharing::SameElements);
  const Argument& grad = c.input("grad", lines.dtype, lines.shape, gradients(c));
  const Argument& y = c.input("y", lines.dtype, lines.shape, results(c, kind));
  const int dim = c.wrap(lines.spelled, out);
  require_alike(c, out, grad);
  require_alike(c, out, y);
  c.require<ValueError>(kind <= SoftmaxKind::Log);
  c.require<DTypeError>(out.dtype == grad.dtype && out.dtype == y.dtype);
  c.require<ShapeError>(at_least_1d(out)[dim] == groups.index.count());

  const std::array values{grad.read(), y.read()};
  const auto call = [&](const Stream& stream) {
    softmax_groups_backward(out, lines.spelled, groups.grouping, grad, y, kind, stream);
  };
  if (!c.run(call)) return;
  const auto dense = [&](const Array& a, const Array& b) {
    return reference::softmax_backward(a, b, 0, kind == SoftmaxKind::Log);
  };
  expect_near(c, out, reference::by_group(values[0], values[1], dim, groups.index, 0, dense));
}

}  // namespace strew::test::fuzz
