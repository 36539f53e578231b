// Samples of losses, histograms and repeats.
#include "check/reference/counts.h"

#include "check/samples.h"

namespace strew::check {
namespace {

using enum DType;

// Of classes along dimension 1, with weights, and with one class ignored.
Difference loss_both_ways(Rig& rig, DType dtype, const Shape& shape, LossReduction reduction) {
  Shape of_labels = shape;
  of_labels.erase(of_labels.begin() + 1);
  const Array x = rig.random.noise(dtype, shape, 9);
  const Array weights = Array::of(dtype, {shape[1]}, [](int64_t i) { return 1 / Real(i + 1); });
  const reference::Labelling labelling{
      shape, 1, rig.random.indices(Int64, of_labels, shape[1]), reduction, weights, 2};
  const auto [loss, total] = reference::nll_loss(x, labelling);

  const Guarded labels = rig.place(labelling.labels);
  const Guarded placed = rig.place(weights);
  const LossOptions options{reduction, placed, 2};
  const Guarded out = rig.poisoned(dtype, loss.values.shape);
  const Guarded total_weight = rig.poisoned(dtype, {});
  nll_loss(out, total_weight, rig.place(x), 1, labels, options, rig.stream);
  if (Difference wrong = reference::judge(out.read(), loss)) return wrong;
  if (Difference wrong = reference::judge(total_weight.read(), total)) return wrong;

  const Guarded gradient = rig.poisoned(dtype, shape);
  nll_loss_backward(gradient, out, total_weight, 1, labels, options, rig.stream);
  return reference::judge(
      gradient.read(),
      reference::nll_loss_backward(out.read(), total_weight.read().values[0].real(), labelling));
}

// Many of the values lie on an edge.
Difference count_in_bins(Rig& rig) {
  const Array x = Array::of(Float32, {9000},
                            [&](int64_t /*i*/) { return rig.random.between(-99, 99) / 70.0L; });
  const Guarded out = rig.poisoned(Int64, {49});
  histogram(out, rig.place(x), -0.7, 0.7, rig.stream);
  return compare(out.read(), reference::histogram(x, 49, -0.7, 0.7));
}

Difference repeat(Rig& rig) {
  const Array repeats = rig.random.indices(Int64, {5000}, 7);
  const Array index = reference::repeat_interleave(Int64, repeats);
  const Guarded out = rig.poisoned(Int64, index.shape);
  repeat_interleave(out, rig.place(repeats), rig.stream);
  return compare(out.read(), index);
}

}  // namespace

void add_counts(Samples& samples) {
  const auto add_loss = [&](DType dtype, const Shape& shape, LossReduction reduction) {
    samples.push_back({"nll_loss of " + name_of(dtype, shape), dtype,
                       [=](Rig& rig) { return loss_both_ways(rig, dtype, shape, reduction); }});
  };
  add_loss(Float32, {2, 3, 1 << 14}, LossReduction::Mean);
  add_loss(BFloat16, {300, 50}, LossReduction::None);
  samples.push_back({"histogram of float32[9000]", Float32, count_in_bins});
  samples.push_back({"repeat_interleave of int64[5000]", Int64, repeat});
}

}  // namespace strew::check
