// What the kernels of a loss share.
#pragma once

#include "backend/cuda/kernels/common/bad_index.cuh"
#include "backend/cuda/kernels/softmax/softmax.cuh"
#include "backend/gpu/kernels/loss.h"

namespace strew::kernels {

template <typename T>
Wide<T> weight_of(const LabelArgs& args, i64 label) {
  const auto* const weights = static_cast<const T*>(args.weights);
  return weights == nullptr ? 1 : convert<Wide<T>>(weights[label * args.weights_stride]);
}

/// The loss and the weight.
template <typename T>
using LossSums = DotProducts<Wide<T>, 2>;

template <typename T>
void write_total(const LossArgs& args, const LossSums<T>& sums) {
  const auto [loss, weight] = sums.total;
  *static_cast<T*>(args.labels.total_weight) = convert<T>(weight);
  *static_cast<T*>(args.loss) = convert<T>(args.labels.is_mean ? loss / weight : loss);
}

}  // namespace strew::kernels
