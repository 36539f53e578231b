// Matrix products, convolutions and attention. 16-bit floats accumulate in float32. The order of
// each sum follows from the shapes and the device, so results are repeatable. A result overlaps no
// input.
#pragma once

#include <array>

#include "strew/detail/math/random.h"

namespace strew::math {

/// What becomes of a product p: `alpha` * p + `beta` * `addend`.
struct Epilogue {
  /// It broadcasts to the result, has its dtype, and may be the result itself.
  const ConstView* addend = nullptr;
  Scalar alpha = 1;
  Scalar beta = 1;
};

/// `out` is [..., m, n], and `a` and `b` broadcast to [..., m, k] and [..., k, n]. They have one
/// dtype, and none is empty.
STREW_API void multiply(const View& out, const ConstView& a, const ConstView& b,
                        const Epilogue& epilogue, const Stream& stream);

/// Tensors are [batch, channels], and weights [outputs, inputs of a group], and then 1 to 3 spatial
/// dimensions, which these lists start with. They have one dtype, and none is empty.
struct Convolution {
  std::array<int64_t, 3> stride{1, 1, 1};
  std::array<int64_t, 3> padding{};
  std::array<int64_t, 3> dilation{1, 1, 1};
  int64_t groups = 1;
};

/// `bias` is null, or has an element for each channel of `out`.
STREW_API void convolve(const View& out, const ConstView& x, const ConstView& weight,
                        const ConstView* bias, const Convolution& how, const Stream& stream);

/// The gradients of `convolve`, of which either may be null. That of the input, plus any `bias`, is
/// also the transposed convolution of `grad`. Only the weight's needs `x`.
STREW_API void convolve_backward(const View* of_input, const View* of_weight, const ConstView& grad,
                                 const ConstView* x, const ConstView& weight, const ConstView* bias,
                                 const Convolution& how, const Stream& stream);

/// softmax(`scale` * query * key^T + mask) * value, in float32 or a 16-bit float. Each tensor is
/// [batch, heads, places, width] with dense rows, and none is empty. Several heads of the query may
/// share one of the key and the value. A query that may see no key gets zeros.
struct Attention {
  const ConstView& query;
  const ConstView& key;
  const ConstView& value;
  /// Null, or [batch, heads, queries, keys], with any strides.
  const ConstView* mask;
  double scale;
  /// Whether query i sees only the keys up to i.
  bool is_causal;
  /// The chance that a weight is dropped.
  double dropout;
  RandomKey random;
};

/// `totals` is dense float32 [batch, heads, queries, 2]: each query's highest score, and the
/// logarithm of its softmax's denominator without that.
STREW_API void attend(const View& out, const View& totals, const Attention& attention,
                      const Stream& stream);

/// `gradients` are those of the query, the key and the value.
STREW_API void attend_backward(const std::array<View, 3>& gradients, const ConstView& grad,
                               const ConstView& out, const ConstView& totals,
                               const Attention& attention, const Stream& stream);

}  // namespace strew::math
