// Gather and scatter kernels for entries that each have an index of their own.
#pragma once

#include "backend/cpu/kernels/view2d.h"
#include "core/dtypes.h"
#include "plan/index.h"
#include "plan/members.h"
#include "strew/ops.h"

namespace strew::cpu {

/// Consecutive entries of a dense index go to this many replicas of a table, so that updates of one
/// bin do not wait for each other.
inline constexpr int kReplicas = 4;

/// A lane of fewer entries is reduced in one piece.
inline constexpr int64_t kShortLane = 2 * kPiece;

/// A rectangle of entries. Each has a value, and an index into its own line of the table.
struct Entries {
  Shape2d shape;
  View2d values;
  View2d index;
  /// Where each entry's line starts.
  View2d table;
  /// Which indices are valid.
  TableAxis axis;
  /// The bytes between a line's elements.
  int64_t stride;
  /// The bytes between the table's `kReplicas` replicas, or 0 if it has none.
  int64_t replica_pitch = 0;
  /// These two are for a kernel that settles. The dtype is the table's.
  ScatterOptions options = {};
  DType dtype = {};
};

/// Takes each lane's entries in order. Stops and returns false at a bad index.
using EntryKernel = bool (*)(const Entries& entries);

/// An index is int32 or int64. For these two, the values have the table's dtype, which is wide
/// unless they are only moved, or are floats that are only compared.
EntryKernel gather_kernel(DType dtype, DType index);
EntryKernel scatter_kernel(Reduce reduce, DType dtype, DType index);
/// Each row is a whole lane of up to `kBlock` entries, whose wide values are settled into a table
/// of `dtype`.
EntryKernel settle_kernel(Reduce reduce, DType dtype, DType index);
/// Adds 1 to dense 32-bit counters. Its index may also be uint8.
EntryKernel count_kernel(DType index);

/// Multiplies dense numbers of a wide dtype by `factor`.
void scale_numbers(void* numbers, int64_t count, DType dtype, const Value& factor);

}  // namespace strew::cpu
