#include "check/reference/counts.h"

#include <cmath>

namespace strew::check::reference {
namespace {

// Calls `visit(position of the label, position of its element, weight)` on those that count.
void for_each_label(const Labelling& labelling, const auto& visit) {
  const Array table{DType::Bool, labelling.shape, {}};
  for_each_element(labelling.labels.shape, [&](Shape where, int64_t i) {
    const int64_t label = std::llrint(labelling.labels.values[i].real());
    if (label == labelling.ignored || label < 0 || label >= labelling.shape[labelling.dim]) return;
    where.insert(where.begin() + labelling.dim, label);
    visit(i, table.position(where),
          labelling.weights ? labelling.weights->values[label].real() : 1);
  });
}

Approximation zeros(DType dtype, const Shape& shape) {
  return {Array::full(dtype, shape, 0), std::vector<Real>(Layout(shape).count())};
}

void add(Approximation& sums, int64_t i, Real term) {
  sums.values.values[i] += term;
  sums.scales[i] += std::abs(term);
}

template <typename F>
int64_t bin_of(F x, F low, F high, int64_t bins) {
  const F scaled = (x - low) * static_cast<F>(bins);
  return std::min(static_cast<int64_t>(scaled / (high - low)), bins - 1);
}

}  // namespace

Loss nll_loss(const Array& x, const Labelling& labelling) {
  const bool reduces = labelling.reduction != LossReduction::None;
  Loss result{zeros(x.dtype, reduces ? Shape{} : labelling.labels.shape), zeros(x.dtype, {})};
  for_each_label(labelling, [&](int64_t i, int64_t element, Real weight) {
    add(result.loss, reduces ? 0 : i, -x.values[element].real() * weight);
    if (reduces) add(result.total_weight, 0, weight);
  });
  if (labelling.reduction == LossReduction::Mean) {
    const Real total = result.total_weight.values.values[0].real();
    result.loss = {{x.dtype, {}, {result.loss.values.values[0].real() / total}},
                   {result.loss.scales[0] / std::abs(total)}};
  }
  return result;
}

Approximation nll_loss_backward(const Array& grad, Real total_weight, const Labelling& labelling) {
  const Real divisor = labelling.reduction == LossReduction::Mean ? total_weight : 1;
  Approximation result = zeros(grad.dtype, labelling.shape);
  for_each_label(labelling, [&](int64_t i, int64_t element, Real weight) {
    add(result, element, -grad.values[grad.count() == 1 ? 0 : i].real() / divisor * weight);
  });
  return result;
}

Array histogram(const Array& x, int64_t bins, Real low, Real high) {
  Array counts = Array::full(DType::Int64, {bins}, 0);
  low = cast(low, x.dtype).real();
  high = cast(high, x.dtype).real();
  for (const Number number : x.values) {
    const Real value = number.real();
    if (std::isnan(value) || value < low || value > high) continue;
    counts.values[x.dtype == DType::Float64 ? bin_of<double>(value, low, high, bins)
                                            : bin_of<float>(value, low, high, bins)] += 1;
  }
  return counts;
}

Array repeat_interleave(DType dtype, const Array& repeats) {
  std::vector<Number> index;
  for (int64_t i = 0; i < repeats.count(); ++i) {
    index.insert(index.end(), std::llrint(repeats.values[i].real()), Real(i));
  }
  return Array::list(dtype, index);
}

}  // namespace strew::check::reference
