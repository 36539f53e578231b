/// @file
/// The negative log-likelihood of class labels. The rules at the top of ops.h hold.
#pragma once

#include <optional>

#include "strew/ops.h"

namespace strew {

enum class LossReduction : uint8_t { None, Mean, Sum };

struct LossOptions {
  /// A mean is over the total weight of the labels, and so is NaN if all are ignored.
  LossReduction reduction = LossReduction::Mean;
  /// A list with a weight for each class. Without it, each is 1.
  std::optional<ConstView> weights = std::nullopt;
  /// A label that has no loss and no weight. It need not be a class.
  std::optional<int64_t> ignored = std::nullopt;
};

/// For `dim` 1, the loss of a label is `-x[i][labels[i][k]][k]` times its class's weight. `labels`
/// is an index with the shape of `x` less `dim`, and all else has one floating dtype.
///
/// `out` has the shape of `labels`, or rank 0 for a reduction. `total_weight` has rank 0, and gets
/// the sum of the labels' weights, or 0 without a reduction. The result is always repeatable, and
/// 16-bit floats are summed in float32.
STREW_API void nll_loss(const View& out, const View& total_weight, const ConstView& x, int dim,
                        const ConstView& labels, const LossOptions& options = {},
                        const Stream& stream = {});

/// The gradient of `x`, from that of the loss and from the `total_weight` that came with it. If
/// that has overflowed float16, a mean finds it again in float32.
STREW_API void nll_loss_backward(const View& out, const ConstView& grad,
                                 const ConstView& total_weight, int dim, const ConstView& labels,
                                 const LossOptions& options = {}, const Stream& stream = {});

}  // namespace strew
