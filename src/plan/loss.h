// The plan of `nll_loss` and of its gradient.
#pragma once

#include "plan/group.h"
#include "strew/loss.h"

namespace strew {

struct LossPlan {
  /// Over the labels, which are `kIndex`. `kValues` is each one's loss or its gradient, and stays
  /// put in a reduction. `kTable` is the first class in `x` or in its gradient.
  Walk walk;
  /// Its padding is the ignored label, which may lie within the bound.
  TableAxis classes;
  EntryList weights;
  LossReduction reduction;
  /// The forward pass writes it only in a reduction, and the backward pass reads it only in a mean.
  void* total_weight;

  DType dtype() const { return walk.operands[kTable].dtype; }
  bool reduces() const { return reduction != LossReduction::None; }
};

struct LossGradientPlan : LossPlan {
  /// If not null, the total weight in float32, for when the given one has overflowed.
  const float* wide_total = nullptr;

  /// Whether it writes the zeros of the other classes too, rather than finding them there. That
  /// saves a pass where many labels of few classes run along the rows, as in a segmentation.
  bool writes_zeros() const {
    constexpr int64_t kLongRow = 32;
    constexpr int64_t kManyLabels = 1 << 15;
    constexpr int64_t kFewClasses = 256;
    const Axis& row = walk.axes[0];
    return row.stride[kTable] == 1 && row.extent >= kLongRow && walk.count() >= kManyLabels &&
           classes.bound <= kFewClasses;
  }
};

LossPlan plan_loss(const char* op, const ConstView& losses, const ConstView& total_weight,
                   const ConstView& table, int dim, const ConstView& labels,
                   const LossOptions& options);

}  // namespace strew
