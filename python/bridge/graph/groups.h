// The groups that an index puts a tensor's elements in, and what the primitives do with them.
#pragma once

#include <c10/util/FunctionRef.h>

#include "graph/operator.h"

namespace strew::bridge::graph {

/// An argument that holds indices, as the user gave it.
struct Given {
  /// Calls `work`, in which a primitive follows this argument broadcast to `shape`. On the CPU a
  /// bad index is then told in the user's terms. A GPU's is left alone: it may be an earlier
  /// call's.
  Stack naming(c10::SymIntArrayRef shape, bool skip_padding, c10::function_ref<Stack()> work) const;
  /// Such as "scatter: index[1, 0] is 7", for a position in `shape`.
  std::string element(c10::SymIntArrayRef shape, int64_t position, int64_t value) const;

  std::string_view op;
  const char* name = nullptr;
  Tensor tensor = {};
  /// The dimensions that broadcasting puts before its own.
  int64_t leading = 0;
  /// Whether the bound is itself valid, as for offsets.
  bool holds_offsets = false;
};

/// What to compute in: at least float32.
inline at::ScalarType wide_dtype(const Tensor& x) {
  return c10::promoteTypes(x.scalar_type(), at::kFloat);
}

/// The last arguments of the primitives `gather` and `scatter`.
struct Groups {
  static Groups of(const Inputs& in);
  /// Each element of a table, labelled with the entry that it came from.
  static Groups of_winners(const Tensor& winners, int64_t dim, const SymInt& entries);

  SymInt entries() const { return labels.sym_size(dim); }

  Tensor reduce(const Tensor& src, std::string_view how = "sum") const;
  void reduce_into(const Tensor& table, const Tensor& src, std::string_view how) const;
  /// Each element's value in its group, or 0 if it has none.
  Tensor spread(const Tensor& table) const;
  /// The sum of each element's group.
  Tensor total(const Tensor& src) const { return spread(reduce(src)); }
  /// How many elements each group has, in a shape that broadcasts to a table's.
  Tensor counts() const;
  Tensor average(const Tensor& sums) const;
  /// `src` in its wide dtype, with `padding` where an element has no group.
  Tensor widened(const Tensor& src, double padding) const;
  /// Each "min" or "max" and its first position, or 0 and `entries` if there is none.
  std::pair<Tensor, Tensor> winners(const Tensor& src, std::string_view how) const;
  Tensor softmax(const Tensor& src, std::string_view kind) const;
  /// The same groups with their members. The labels must be a list.
  Groups sorted() const;
  /// Each label plus `size` times the number of its lane, or -1 for padding. A bad one is reported,
  /// and so cannot pass for another lane's.
  Tensor numbered_across_lanes() const;

  int64_t dim;
  Tensor labels;
  SymInt size;
  bool skip_padding = false;
  Tensor members = {};
  /// Where the labels come from, if they have not been checked yet.
  Given given = {};
};

/// The last arguments of the primitives `aggregate` and `dot`.
struct Edges {
  static Edges of(const Inputs& in);

  Stack aggregate(const Tensor& x, const Tensor& weight, std::string_view how = "sum") const;
  Tensor sum(const Tensor& x, const Tensor& weight) const {
    return aggregate(x, weight)[0].toTensor();
  }
  Tensor dot(const Tensor& table, const Tensor& x) const;
  Edges reversed() const;

  Tensor rows;
  Tensor row_members;
  SymInt row_count;
  Tensor labels;
  SymInt size;
  Tensor members;
};

}  // namespace strew::bridge::graph
