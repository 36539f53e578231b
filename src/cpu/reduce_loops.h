// The typed inner loops of scatter, behind function pointers so that the rest is compiled once.
#pragma once

#include "plan/index.h"

namespace strew::cpu {

/// Rows of elements, with strides in elements.
struct Matrix {
  void* data;
  int64_t row_stride;
  int64_t column_stride;
};

/// Marks a row that the loops skip.
inline constexpr int64_t kSkipped = -1;

struct ReduceLoops {
  /// What `reduce` and `scale` work in.
  DType dtype;
  /// Reduces row i of `values` into row `rows[i]` of `table`, for i in [0, count), in that order.
  void (*reduce)(Matrix table, Matrix values, const int64_t* rows, int64_t count, int64_t width);
  /// Multiplies dense `values` by `alpha`. Null for `Set`.
  void (*scale)(void* values, int64_t count, const Value& alpha);
  /// Settles the dense `totals` of `count` entries into one row of the output. Null for `Set`.
  void (*settle)(void* row, int64_t stride, const void* totals, int64_t width, int64_t count,
                 const ScatterOptions& options);
  /// Sets `winners[c]` to `position` wherever `values[c]` beats `totals[c]`. All are dense. Null
  /// for a reduction without winners.
  void (*rank)(int64_t* winners, int64_t position, const void* values, const void* totals,
               int64_t width);
};

ReduceLoops loops_for(Reduce reduce, DType dtype);

}  // namespace strew::cpu
