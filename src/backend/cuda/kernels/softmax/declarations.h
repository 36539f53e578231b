// CUDA's own kernel for a softmax.
#pragma once

#include "backend/cuda/kernels/common/declarations.h"

namespace strew::kernels {

/// A dense tensor is slabs of `length` x `lines` elements, whose columns are the lines.
struct SoftmaxShortArgs {
  i32 length;
  Divisor lines;
  /// The elements of a block: whole slabs.
  i32 tile;
  /// Where each operand's words start in shared memory. The output may replace the input.
  i32 first_word[3];
  Flag safe;
};

struct SoftmaxShort {
  static constexpr char kName[] = "softmax_short";
  using Arguments = SoftmaxShortArgs;

  Constant<bool> log;
  Constant<bool> backward;
  Constant<DType> out_type;
  Constant<DType> in_type;
  Constant<int> count;
};

}  // namespace strew::kernels
