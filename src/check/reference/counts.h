// Losses, histograms and repeats, as plain loops.
#pragma once

#include "check/reference/operators.h"
#include "strew/loss.h"

namespace strew::check::reference {

/// A label that is no class counts as ignored.
struct Labelling {
  /// Of `x`.
  Shape shape;
  int dim;
  Array labels;
  LossReduction reduction;
  std::optional<Array> weights = std::nullopt;
  std::optional<int64_t> ignored = std::nullopt;
};

struct Loss {
  Approximation loss;
  Approximation total_weight;
};

Loss nll_loss(const Array& x, const Labelling& labelling);
Approximation nll_loss_backward(const Array& grad, Real total_weight, const Labelling& labelling);

/// Each step is rounded, since that decides the bin of a value near an edge.
Array histogram(const Array& x, int64_t bins, Real low, Real high);

Array repeat_interleave(DType dtype, const Array& repeats);

}  // namespace strew::check::reference
