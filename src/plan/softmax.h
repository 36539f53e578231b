#pragma once

#include "plan/walk.h"

namespace strew {

struct SoftmaxForm {
  bool log;
  bool backward;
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
