// Normalisation layers, both ways. Views that are left out are null. None is empty.
#pragma once

#include "strew/stream.h"
#include "strew/view.h"

namespace strew::math {

/// Dense lists of one dtype, with an element for each column or channel.
struct Affine {
  const ConstView* weight;
  const ConstView* bias;
};

/// What the forward pass writes for the backward one: dense lists of one dtype.
struct Saved {
  const View* mean;
  /// The reciprocal of the standard deviation.
  const View& scale;
};

struct Gradients {
  const View* input;
  const View* weight;
  const View* bias;
};

/// Layer norm of each row of the dense matrix `x`, or RMS norm if no mean is saved.
STREW_API void normalise_rows(const View& out, const Saved& saved, const ConstView& x,
                              const Affine& affine, double epsilon, const Stream& stream);
STREW_API void normalise_rows_backward(const Gradients& out, const ConstView& grad,
                                       const ConstView& x, const Saved& saved,
                                       const ConstView* weight, const Stream& stream);

/// How a tensor of shape [batch, groups, channels of a group, places] is normalised.
struct ChannelNorm {
  double epsilon;
  /// Batch norm's statistics span the batch, and its groups have one channel each.
  bool spans_batch;
  /// Dense lists of one dtype. With a momentum they are updated; without, they are the statistics.
  const View* running_mean = nullptr;
  const View* running_variance = nullptr;
  const double* momentum = nullptr;

  bool is_frozen() const { return running_mean != nullptr && momentum == nullptr; }
};

/// A frozen norm saves nothing. In the backward pass `grad` has the layout and dtype of `x`.
STREW_API void normalise_channels(const View& out, const Saved* saved, const ConstView& x,
                                  const Affine& affine, const ChannelNorm& norm,
                                  const Stream& stream);
STREW_API void normalise_channels_backward(const Gradients& out, const ConstView& grad,
                                           const ConstView& x, const Saved* saved,
                                           const ConstView* weight, const ChannelNorm& norm,
                                           const Stream& stream);

}  // namespace strew::math
