// The fuzzer of each operator.
#pragma once

#include "fuzz/case.h"

namespace strew::test::fuzz {

void try_copy(Case& c);
void try_fill_with_number(Case& c);
void try_fill_with_view(Case& c);
void try_zero(Case& c);
void try_concatenate(Case& c);
void try_pad(Case& c);

void try_gather(Case& c);
void try_index_select(Case& c);
void try_scatter(Case& c);
void try_scatter_of_number(Case& c);
void try_index_add(Case& c);

void try_take(Case& c);
void try_put(Case& c);
void try_nonzero(Case& c);
void try_masked_select(Case& c);
void try_masked_scatter(Case& c);
void try_masked_fill(Case& c);

void try_bincount_into(Case& c);
void try_bincount_length(Case& c);
void try_bincount(Case& c);
void try_histogram(Case& c);
void try_repeat_interleave(Case& c);
void try_nll_loss(Case& c);
void try_nll_loss_backward(Case& c);

void try_softmax(Case& c, SoftmaxKind kind);
void try_softmax_backward(Case& c, SoftmaxKind kind);
void try_softmax_groups(Case& c);
void try_softmax_groups_backward(Case& c);

void try_grouping_of_index(Case& c);
void try_grouping_of_offsets(Case& c);
void try_reduce_groups(Case& c);
void try_dot_groups(Case& c);

// What they share.

inline int any_dim(Case& c, const Shape& shape) {
  return shape.empty() ? 0 : static_cast<int>(c.between(0, std::ssize(shape) - 1));
}

/// `Argument::read`, but rank 0 stays so.
inline Array values_in(const Argument& x) {
  Array values = x.read();
  values.shape = shape_of(x);
  return values;
}

inline bool require_index(Case& c, const Argument& index) {
  return c.require<DTypeError>(index.dtype == DType::Int32 || index.dtype == DType::Int64);
}

inline std::optional<int64_t> padding_if(bool skips) {
  return skips ? std::optional(kPadding) : std::nullopt;
}

/// NaN and huge floats become the lowest integer of 32 or 64 bits, as on x86, and that wraps.
Array converted(Array x, DType dtype);

/// One that `dtype` has, unless the case misbehaves.
Reduce any_reduce(Case& c, DType dtype);
void require_reduction(Case& c, Reduce reduce, DType dtype);

/// A valid grouping, and each entry's group or `kPadding`.
struct Groups {
  Grouping grouping;
  Array index;
};

Groups any_groups(Case& c, int64_t entries, int64_t size);

}  // namespace strew::test::fuzz
