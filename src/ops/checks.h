// The argument checks that the operators share. Each names the operator and the argument.
#pragma once

#include "core/dtypes.h"
#include "ops/backends.h"
#include "profile/plans.h"

namespace strew {

using profile::noted;

/// An argument, as the caller spells it.
struct Named {
  const char* name;
  const ConstView& view;
};

/// `dim` as a dimension in [0, rank). Rank 0 acts as rank 1.
int wrap_dim(const char* op, int64_t dim, int rank);

/// The extent of a dimension that `wrap_dim` returned.
inline int64_t extent_of(const Layout& layout, int dim) {
  return layout.rank() == 0 ? 1 : layout.size(dim);
}

class Checks {
 public:
  /// Starts a call, which first raises any bad index of the caller's earlier ones. To a profile,
  /// the call lasts as long as this object.
  Checks(const char* op, const Stream& stream);

  const char* op() const { return op_; }
  int dim(int dim, const Layout& layout) const { return wrap_dim(op_, dim, layout.rank()); }

  /// The view is on the stream's device, and `addressable`.
  void usable(Named x) const;
  /// The view's pointer is aligned and not null, unless it is empty.
  void addressable(Named x) const;

  void same_dtype(Named a, Named b) const;
  void same_shape(Named a, Named b) const;
  void broadcasts(Named x, const char* target, const Layout& shape) const;
  /// The dtype is not opaque.
  void numeric(Named x) const;
  void floating(Named x) const;

  void no_self_overlap(Named out) const;
  void disjoint(Named out, Named in) const;
  void identical_or_disjoint(Named out, Named in) const;

  /// The view is `usable`, and has rank 1.
  void list(Named x) const;
  /// `reduce` is defined for the dtype of `out`. Returns the reduction that computes it.
  Reduce reduction(const ConstView& out, Reduce reduce) const;

  /// `index` holds int32 or int64.
  void index_dtype(Named index) const;
  /// It is a `list` too.
  void integer_list(Named index) const;
  /// `index` has the rank of `x`, and is no larger in any dimension but `free_dim`.
  void index_within(const ConstView& index, Named x, int free_dim = -1) const;
  /// `index` is a list, and `slices` has the shape of `table` with the list's length in `dim`.
  void slices_of(Named slices, Named table, int dim, const ConstView& index) const;

  /// `value` as an element of `stored`, provided that it lies in the range of `dtype`.
  Value scalar(const char* name, const Scalar& value, DType dtype, DType stored) const;
  /// The same as the bits that `out`, which is `numeric`, stores for it.
  Value element(const char* name, const Scalar& value, Named out) const;
  /// `value` has rank 0, is on the host or `usable`, and converts to the dtype of `out`.
  void element_view(Named value, Named out) const;

 private:
  const char* op_;
  Device device_;
  profile::Recording recording_;
};

}  // namespace strew
