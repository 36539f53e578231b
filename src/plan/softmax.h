#pragma once

#include "plan/walk.h"

namespace strew {

struct SoftmaxForm {
  bool log;
  bool backward;
  /// Whether a line of only -inf gives zeros. For a forward pass, and not its logarithm.
  bool safe = false;
};

/// Each step of `lines` starts one softmax, which runs `along` the remaining axis.
struct SoftmaxPlan {
  Walk lines;
  Axis along;
  SoftmaxForm form;

  /// Whether a line's outputs are neighbours in memory.
  bool has_rows() const { return along.stride[kOut] == 1; }
};

SoftmaxPlan plan_softmax(SoftmaxForm form, const View& out, const ConstView& input,
                         const ConstView& saved, int dim);

}  // namespace strew
