// The shapes, strides and values of random calls.
#pragma once

#include "fuzz/argument.h"
#include "support/reference.h"

namespace strew::test::fuzz {

/// Makes the values of an argument, once its dtype and shape are settled.
using Values = std::function<Array(DType, const Shape&)>;

/// The choices of one call.
class Draw : public Random {
 public:
  /// Calls with one `theme` have the same dtypes and options, and so share their GPU kernels.
  Draw(uint64_t seed, uint64_t theme);

  Random theme;
  DType numeric_dtype() { return theme.one_in(5) ? DType::Float32 : theme.pick(kDTypes); }
  /// That, or an opaque one.
  DType any_dtype();
  DType index_dtype() { return theme.coin() ? DType::Int32 : DType::Int64; }

  /// Of any rank. Most are small, a few have up to 2^19 elements, and some none.
  Shape any_shape(int64_t least_rank = 0);
  Shape shape_of_rank(int64_t rank);
  /// Another extent for `dim` that keeps `shape` about as cheap.
  int64_t other_extent(const Shape& shape, int dim);

  /// Only an input's elements are likely to share memory.
  Layout layout(const Shape& shape, bool is_input);
  /// From now on every other element is a gap, so that arguments can interleave.
  void leave_gaps() { step_ = 2; }

  /// Every kind of float, and ties for narrower types.
  Values any_bits();
  /// Values that `reduce` combines exactly in any order, if at most `terms` of them meet.
  Values terms(Reduce reduce, int64_t terms);
  /// Whole numbers of [low, high], which often tie.
  Values whole(int64_t low, int64_t high);
  /// Of [0, bound) in any pattern, and padding if there is any.
  Values indices(int64_t bound, std::optional<int64_t> padding = {});
  /// At or beyond the ends of some dtype's range, as often as not.
  Scalar any_scalar();

 private:
  int64_t extent(int64_t most);
  Shape order_of(size_t rank);
  /// Puts NaN and infinities into some real arrays.
  Array with_specials(Array array);

  int64_t budget_;
  int64_t step_ = 1;
  /// One argument in so many is not row-major and dense.
  int64_t tidiness_;
  /// Decides the order of dimensions that the arguments share.
  uint64_t order_;
};

Number number_of(const Scalar& scalar);
/// Whether `scalar` lies in the range of `dtype`, by the rule in docs/library.md.
bool fits(const Scalar& scalar, DType dtype);

}  // namespace strew::test::fuzz
