// Pooling and upsampling, both ways: each result is made from a box of its channel's input.
#pragma once

#include <array>

#include "strew/stream.h"
#include "strew/view.h"

namespace strew::math {

enum class Filter : uint8_t {
  MaxPool,
  AdaptiveMaxPool,
  AveragePool,
  AdaptiveAveragePool,
  Nearest,
  NearestExact,
  Linear,
  Cubic,
  AntialiasedLinear,
  AntialiasedCubic,
};

/// Of one spatial dimension.
struct Window {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;
  /// An upsampling's factor. With 0, it follows from the extents.
  double factor = 0;
};

struct Resampling {
  Filter filter;
  /// Tensors are [batch, channels] and then this many dimensions, from 1 to 3.
  int dimensions;
  std::array<Window, 3> windows = {};
  bool aligns_corners = false;
  bool counts_padding = false;
  /// What an average is divided by, if not 0.
  int64_t divisor = 0;
};

/// `positions`, for a maximum, is int64 with the layout of `out`, and counts through a channel of
/// `x`.
STREW_API void resample(const View& out, const View* positions, const ConstView& x,
                        const Resampling& how, const Stream& stream);
/// Each element sums its own gradient, so results are repeatable. `positions` is laid out as
/// `grad`.
STREW_API void resample_backward(const View& out, const ConstView& grad, const ConstView* positions,
                                 const Resampling& how, const Stream& stream);

}  // namespace strew::math
