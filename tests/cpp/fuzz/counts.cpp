#include "check/reference/counts.h"

#include "fuzz/operators.h"

namespace strew::test::fuzz {
namespace {

// What both passes of a loss take.
struct Likelihood {
  explicit Likelihood(Case& c)
      : dtype(c.theme.pick(kFloats)),
        shape(c.any_shape(1)),
        dim(any_dim(c, shape)),
        of_labels(shape) {
    options.reduction = c.note("reduction", c.any_up_to(LossReduction::Sum));
    if (c.coin()) options.ignored = c.note("ignored", c.pick(std::array<int64_t, 2>{-100, 0}));
    of_labels.erase(of_labels.begin() + dim);
    given_dim = c.spell(dim, shape);
  }

  Shape of_losses() const { return options.reduction == LossReduction::None ? of_labels : Shape{}; }

  // Gives the case labels and perhaps weights, and states every rule.
  reference::Labelling label(Case& c, const Argument& losses, const Argument& total,
                             const Argument& table) {
    labels = &c.index("labels", c.index_dtype(), of_labels, shape[dim], options.ignored);
    if (c.coin()) weights = &c.input("weights", dtype, {shape[dim]}, c.whole(1, 2));
    c.require<DTypeError>(is_float(table.dtype) && losses.dtype == table.dtype &&
                          total.dtype == table.dtype);
    c.require<ValueError>(options.reduction <= LossReduction::Sum);
    require_index(c, *labels);
    reference::Labelling labelling{shape_of(table),    c.wrap(given_dim, table),
                                   values_in(*labels), options.reduction,
                                   std::nullopt,       options.ignored};
    if (!c.require<ShapeError>(table.rank() > 0)) return labelling;
    const int64_t classes = table.size(labelling.dim);
    Shape rest = shape_of(table);
    rest.erase(rest.begin() + labelling.dim);
    c.require<ShapeError>(shape_of(*labels) == rest && total.rank() == 0);
    c.require<ShapeError>(shape_of(losses) ==
                          (options.reduction == LossReduction::None ? rest : Shape{}));
    if (weights != nullptr) {
      c.require<DTypeError>(weights->dtype == table.dtype);
      c.require<ShapeError>(shape_of(*weights) == Shape{classes});
      labelling.weights = weights->read();
    }
    if (c.is_valid()) c.follow(labelling.labels, classes, options.ignored);
    return labelling;
  }

  LossOptions with_weights() const {
    LossOptions all = options;
    if (weights != nullptr) all.weights = weights->view();
    return all;
  }

  DType dtype;
  Shape shape;
  int dim;
  int given_dim;
  Shape of_labels;
  LossOptions options;
  const Argument* labels = nullptr;
  const Argument* weights = nullptr;
};

// A sum that overflows float16 is its infinity.
void expect_near(const Argument& out, reference::Approximation exact) {
  for (Number& value : exact.values.values) {
    if (const Number held = cast(value, out.dtype); std::isinf(held.real())) value = held;
  }
  check(reference::agree(values_in(out), exact));
}

}  // namespace

void try_nll_loss(Case& c) {
  Likelihood loss(c);
  const Argument& out = c.output("out", loss.dtype, loss.of_losses());
  const Argument& total = c.output("total_weight", loss.dtype, {});
  const Argument& x = c.input("x", loss.dtype, loss.shape, c.whole(-9, 0));
  const reference::Labelling labelling = loss.label(c, out, total, x);
  const Array values = x.read();
  const auto call = [&](const Stream& stream) {
    nll_loss(out, total, x.view(), loss.given_dim, loss.labels->view(), loss.with_weights(),
             stream);
  };
  if (!c.run(call)) return;
  const reference::Loss exact = reference::nll_loss(values, labelling);
  expect_near(out, exact.loss);
  expect_near(total, exact.total_weight);
}

void try_nll_loss_backward(Case& c) {
  Likelihood loss(c);
  const Argument& out = c.output("out", loss.dtype, loss.shape);
  const Argument& grad = c.input("grad", loss.dtype, loss.of_losses(), c.whole(-9, 9));
  const Argument& total = c.input("total_weight", loss.dtype, {}, c.whole(1, 99));
  const reference::Labelling labelling = loss.label(c, grad, total, out);
  const Array values = grad.read();
  const Array divisor = total.read();
  const auto call = [&](const Stream& stream) {
    nll_loss_backward(out, grad.view(), total.view(), loss.given_dim, loss.labels->view(),
                      loss.with_weights(), stream);
  };
  if (!c.run(call)) return;
  Real total_weight = divisor.values[0].real();
  if (std::isinf(total_weight) && out.dtype == DType::Float16 &&
      (loss.weights != nullptr || loss.labels->count() > 65504)) {
    const Array zeros = Array::full(out.dtype, labelling.shape, 0);
    total_weight = reference::nll_loss(zeros, labelling).total_weight.values.values[0].real();
  }
  expect_near(out, reference::nll_loss_backward(values, total_weight, labelling));
}

void try_histogram(Case& c) {
  const Argument& out = c.output("out", c.numeric_dtype(), {c.size(c.coin() ? 6 : 16)});
  const Argument& x =
      c.input("x", c.theme.pick(kFloats), c.any_shape(), c.coin() ? c.any_bits() : c.whole(-9, 9));
  const double low = c.note("low", c.between(-30, 9) / 3.0);
  const double high = c.note("high", low + (c.misbehaves() ? 0 : c.between(1, 60) / 3.0));
  c.require<DTypeError>(is_float(x.dtype) && !is_opaque(out.dtype));
  c.require<ShapeError>(out.rank() == 1 && !out.empty());
  c.require<ValueError>(low < high);
  const Array values = x.read();
  if (!c.run([&](const Stream& stream) { histogram(out, x.view(), low, high, stream); })) return;
  c.expect(out, reference::histogram(values, out.count(), low, high).to(out.dtype));
}

void try_repeat_interleave(Case& c) {
  const Shape shape = c.shape_of_rank(1);
  const Array wanted = c.indices(shape[0] < 1000 ? c.size(6) : 3)(DType::Int64, shape);
  const int64_t length = reference::repeat_interleave(DType::Int64, wanted).count();
  const Argument& out = c.output("out", c.index_dtype(), {length});
  const Argument& repeats =
      c.input("repeats", c.index_dtype(), shape, [&](DType dtype, const Shape& own) {
        return own == shape && !c.misbehaves() ? wanted.to(dtype) : c.whole(-1, 2)(dtype, own);
      });
  require_index(c, out);
  require_index(c, repeats);
  if (c.require<ShapeError>(out.rank() == 1 && repeats.rank() == 1)) {
    c.require<ShapeError>(out.count() <= 1 || out.stride(0) == 1);
    c.require<ShapeError>(out.empty() || !repeats.empty());
  }
  const Array values = repeats.read();
  int64_t sum = 0;
  for (int64_t i = 0; i < values.count() && c.is_valid(); ++i) {
    const int64_t times = std::llrint(values.values[i].real());
    if (times < 0) c.report(times, i, out.count());
    sum += std::clamp<int64_t>(times, 0, int64_t{1} << 31);
  }
  if (c.is_valid() && sum != out.count()) c.report(sum, repeats.count(), out.count());
  if (!c.run([&](const Stream& stream) { repeat_interleave(out, repeats.view(), stream); })) return;
  if (c.outcome() != Outcome::Index) c.expect(out, reference::repeat_interleave(out.dtype, values));
}

}  // namespace strew::test::fuzz
