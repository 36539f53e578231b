#pragma once

#include "plan/walk.h"

namespace strew {

inline constexpr int kOut = 0;
/// The forward pass's `x`, or the backward pass's `grad`.
inline constexpr int kInput = 1;
/// The backward pass's `y`. The forward pass repeats `x` here.
inline constexpr int kSaved = 2;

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
