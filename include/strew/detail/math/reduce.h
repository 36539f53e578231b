// Reductions and scans. Their order follows from shapes, alignment and the size of a subgroup, so
// results are repeatable. 16-bit floats accumulate in float32.
#pragma once

#include "strew/stream.h"
#include "strew/view.h"

namespace strew::math {

enum class Fold : uint8_t {
  Total,
  /// NaN counts as 0.
  NanTotal,
  Product,
  /// NaN wins these four. The second result is the position of the first winner, or in a scan the
  /// last.
  Least,
  Greatest,
  LeastAt,
  GreatestAt,
  /// Counts the elements that are not zero, or tells whether all are.
  NonZeros,
  AllNonZero,
  /// Of magnitudes: the sum, the sums of squares and of powers, the least and the greatest.
  Norm1,
  Norm2,
  NormP,
  LeastMagnitude,
  GreatestMagnitude,
  /// The variance, and as a second result the mean.
  Moments,
  LogSumExp,
  /// For the backward pass of a norm: the sums of g * (x - centre) and of g.
  GradientSums,
};

struct FoldOptions {
  /// For a second result. It has the shape of the first.
  const View* second = nullptr;
  /// What a `Total` or the `Moments`' sum of squares is divided by.
  double divisor = 1;
  /// Of `NormP`.
  double exponent = 2;
  /// Whether a norm's sum, or a variance, has its root taken.
  bool takes_root = false;
};

/// Reduces `x`, which is not empty, over the dimensions where `out`, of the same rank, has an
/// extent or a stride that does not move. With a null pointer, it is not wanted. A position needs
/// one such dimension. The elements are cast to `type`.
STREW_API void reduce(const View& out, Fold fold, DType type, const ConstView& x,
                      const FoldOptions& options, const Stream& stream);

/// The running `Total`, `Product`, `LogSumExp`, `LeastAt` or `GreatestAt` along `dim`. `out` has
/// the dtype of `x`, and may be `x`.
STREW_API void scan(const View& out, const View* positions, Fold fold, const ConstView& x, int dim,
                    const Stream& stream);

}  // namespace strew::math
