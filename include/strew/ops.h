/// @file
/// The operators. Each checks its arguments, queues its work on `stream` and returns.
///
/// They accept any layout. All views must be on the stream's device, except where noted. Negative
/// dimensions count from the end, and where a dimension is named, rank 0 acts as shape [1]. An
/// output may not overlap itself or an input, except where noted. Indices are int32 or int64 and
/// do not wrap: see `IndexError`.
#pragma once

#include <optional>

#include "strew/error.h"
#include "strew/scalar.h"
#include "strew/stream.h"
#include "strew/tensor.h"
#include "strew/view.h"

namespace strew {

/// Writes `src`, broadcast to the shape of `dst` and converted to its dtype. If they overlap, it
/// acts as if `src` were read first.
///
/// On a GPU stream either side may be on the host. A copy to the host is complete on return; a
/// page-locked source must stay unchanged until the stream has passed the copy.
STREW_API void copy(const View& dst, const ConstView& src, const Stream& stream = {});

/// Sets every element to `value`, which must lie in the dtype's range. `x` may overlap itself.
STREW_API void fill(const View& x, const Scalar& value, const Stream& stream = {});
/// Sets every element to the rank-0 `value`, converted as `copy` does. A value on the device is
/// read there, with no synchronisation. It may also be on the host, or inside `x`. If it is on a
/// GPU, `x` may overlap itself only by strides of zero.
STREW_API void fill(const View& x, const ConstView& value, const Stream& stream = {});
/// Clears every bit of every element, of any dtype.
STREW_API void zero(const View& x, const Stream& stream = {});

/// With `skip_padding`, this index is no error: it reads as zero, and writes nothing.
inline constexpr int64_t kPadding = -1;

struct GatherOptions {
  /// See `kPadding`.
  bool skip_padding = false;
};

/// For `dim` 1: `out[i][j][k] = x[i][index[i][j][k]][k]`. `out` has the shape of `index`, which
/// may be smaller than `x` in the other dimensions.
STREW_API void gather(const View& out, const ConstView& x, int dim, const ConstView& index,
                      const GatherOptions& options = {}, const Stream& stream = {});
/// For `dim` 1: `out[i][j][k] = x[i][index[j]][k]`.
STREW_API void index_select(const View& out, const ConstView& x, int dim, const ConstView& index,
                            const GatherOptions& options = {}, const Stream& stream = {});

/// How the values that meet in one element combine. Integer sums and products wrap, an integer
/// mean floors, NaN wins in `Amin` and `Amax`, and 16-bit floats are reduced in float32.
enum class Reduce : uint8_t { Set, Sum, Prod, Mean, Amin, Amax };

struct ScatterOptions {
  Reduce reduce = Reduce::Set;
  /// Whether an element's old value joins its reduction. Elements that no index names keep theirs.
  bool include_self = true;
  /// Demands the same bits on every run, the last duplicate winning in `Set`. The CPU always gives
  /// them. docs/semantics.md says which reductions have the same bits on every device.
  bool deterministic = false;
  /// See `kPadding`.
  bool skip_padding = false;
};

/// For `dim` 1: reduces `src[i][j][k]` into `out[i][index[i][j][k]][k]`, in place. `index` may be
/// smaller than `src` in any dimension, and than `out` in all but `dim`.
STREW_API void scatter(const View& out, int dim, const ConstView& index, const ConstView& src,
                       const ScatterOptions& options = {}, const Stream& stream = {});
STREW_API void scatter(const View& out, int dim, const ConstView& index, const Scalar& src,
                       const ScatterOptions& options = {}, const Stream& stream = {});

struct IndexAddOptions {
  Scalar alpha = 1;
  /// As in `ScatterOptions`.
  bool deterministic = false;
  bool skip_padding = false;
};

/// For `dim` 1: `out[i][index[j]][k] += alpha * src[i][j][k]`.
STREW_API void index_add(const View& out, int dim, const ConstView& index, const ConstView& src,
                         const IndexAddOptions& options = {}, const Stream& stream = {});

/// The softmax of `x` along `dim`, or its logarithm. `out` may be `x` itself. It has the dtype of
/// `x`, or float32 for a 16-bit `x`. A row that holds NaN, +inf or only -inf becomes NaN.
STREW_API void softmax(const View& out, const ConstView& x, int dim = -1,
                       const Stream& stream = {});
STREW_API void log_softmax(const View& out, const ConstView& x, int dim = -1,
                           const Stream& stream = {});
/// `softmax`, except that a row of only -inf, which a mask has covered whole, becomes zeros.
STREW_API void safe_softmax(const View& out, const ConstView& x, int dim = -1,
                            const Stream& stream = {});
/// The gradient of the input, from the forward result `y` and its gradient `grad`. `out` may be
/// either of them. It has their dtype, or a 16-bit one when they are float32.
STREW_API void softmax_backward(const View& out, const ConstView& grad, const ConstView& y,
                                int dim = -1, const Stream& stream = {});
STREW_API void log_softmax_backward(const View& out, const ConstView& grad, const ConstView& y,
                                    int dim = -1, const Stream& stream = {});

struct BincountOptions {
  /// What each element of `x` adds to its bin instead of 1, in any real dtype.
  std::optional<ConstView> weights = std::nullopt;
  /// As in `ScatterOptions`.
  bool deterministic = false;
  /// See `kPadding`. Only for a given output.
  bool skip_padding = false;
};

/// Sets `out[v]` to the number of elements of `x` that equal v. Both have rank 1, and `x` holds
/// integers or bools. It never synchronises: a value that `out` has no bin for is a bad index.
/// `out` is int64 for counts, and float32 or float64 for weights; int64 can sum integer weights.
STREW_API void bincount(const View& out, const ConstView& x, const BincountOptions& options = {},
                        const Stream& stream = {});
/// The bins that `x` needs, at least `minlength`. Waits for the stream, unless the dtype alone
/// settles it. A negative element is a `ValueError`.
STREW_API int64_t bincount_length(const ConstView& x, int64_t minlength = 0,
                                  const Stream& stream = {});
/// Both steps, into a new tensor: int64 for counts or an empty `x`, float32 for float32 weights,
/// and float64 for all other weights; a device without float64 sums floats in float32 and integers
/// in int64. Waits for the stream at most once. On a GPU, a `minlength` that is long enough saves a
/// pass over `x`.
STREW_API Tensor bincount(const ConstView& x, int64_t minlength = 0,
                          const BincountOptions& options = {}, const Stream& stream = {});

/// Counts the elements of the floating `x` in equal bins from `low` to `high`, of which the last
/// includes its end. The others, and NaN, are left out. `out` is a list of 1 to 2^24 bins in any
/// dtype, to which each exact count is converted as `copy` does.
///
/// The ends are rounded to the dtype of `x`, and a value's bin is found in at least float32. There
/// the range must be a positive normal number, and stay finite if it is multiplied by the bins.
STREW_API void histogram(const View& out, const ConstView& x, double low, double high,
                         const Stream& stream = {});

}  // namespace strew
