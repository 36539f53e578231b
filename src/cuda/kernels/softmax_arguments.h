// What the host passes to the softmax kernels.
#pragma once

#include "cuda/kernels/arguments.h"

namespace strew::kernels {

struct SoftmaxArgs {
  i64 length;
  i64 stride[3];
  Bounds input;
  Bounds saved;
  TeamShape team;
  bool safe;
};

enum class SoftmaxPhase : u8 {
  Whole,
  /// A line that is cut into parts takes two launches: one summarises each part into scratch, and
  /// the next merges the summaries and writes each part.
  Summarise,
  Finish,
};

struct SoftmaxLongArgs {
  SoftmaxArgs line;
  /// A chunk is what a team holds in registers at once.
  i64 chunks;
  i64 chunks_per_part;
  void* summaries;
  SoftmaxPhase phase;
};

/// A dense tensor is slabs of `length` x `lines` elements, whose columns are the lines.
struct SoftmaxShortArgs {
  i32 length;
  Divisor lines;
  /// The elements of a block: whole slabs.
  i32 tile;
  /// Where each operand's words start in shared memory. The output may replace the input.
  i32 first_word[3];
  bool safe;
};

}  // namespace strew::kernels
