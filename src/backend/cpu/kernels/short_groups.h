// Reducing many short groups in one call, with their totals in registers.
#pragma once

#include <span>

#include "backend/cpu/kernels/view2d.h"
#include "plan/members.h"
#include "strew/ops.h"

namespace strew::cpu {

/// Members of whole groups. The values and the table have one dtype.
struct ShortGroups {
  std::span<const Member> members;
  /// Each member's slice of the values, followed by `kTermsAhead` more.
  const int64_t* rows;
  /// If not null, the wide number that each member's slice is multiplied by.
  const void* factors;
  Shape2d block;
  Slices values;
  Slices table;
  ScatterOptions options;
  /// The prefetch distance in members, or 0 for none.
  int64_t ahead;
};

/// Reduces each group in the order of its members, and settles it into the table. Stops at a group
/// that is cut into pieces, or that a `Fold` takes faster. Returns how many members it took.
using ShortGroupKernel = int64_t (*)(const ShortGroups& groups);

/// For any reduction but `Set`. Null unless the dtype is a real float.
ShortGroupKernel short_group_kernel(Reduce reduce, DType dtype);

}  // namespace strew::cpu
