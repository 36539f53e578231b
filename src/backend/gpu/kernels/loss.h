// The kernels of `nll_loss` and of its gradient.
#pragma once

#include "backend/gpu/kernels/index.h"

namespace strew::kernels {

/// As in `LossGradientPlan`. The weights may be null.
struct LabelArgs {
  TableArgs classes;
  const void* weights;
  i64 weights_stride;
  void* total_weight;
  const float* wide_total;
  Flag is_mean;
};

struct LossArgs {
  LabelArgs labels;
  void* loss;
  /// A loss and a weight for each block, in the wide dtype. Null if there is only one block.
  void* sums;
  i64 blocks;
  /// The whole block.
  TeamShape team;
};

struct LossTerms {
  static constexpr char kName[] = "loss_terms";
  using Arguments = LossArgs;

  Constant<DType> type;
  Constant<DType> index_type;
  Constant<int> unroll;
  Constant<bool> reduces;
  /// As in `DotRows`.
  ShaderConstant<int> exchanges;
  ShaderConstant<Variant> variant;
};

struct LossTotal {
  static constexpr char kName[] = "loss_total";
  using Arguments = LossArgs;

  Constant<DType> type;
  ShaderConstant<int> exchanges;
  ShaderConstant<Variant> variant;
};

struct LossGradient {
  static constexpr char kName[] = "loss_gradient";
  using Arguments = LabelArgs;

  Constant<DType> type;
  Constant<DType> index_type;
  Constant<bool> writes_zeros;
  ShaderConstant<Variant> variant;
};

}  // namespace strew::kernels
