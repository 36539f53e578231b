// Loops over entries that each have an index of their own.
#pragma once

#include "core/dtypes.h"
#include "cpu/sheet.h"
#include "plan/members.h"
#include "strew/ops.h"

namespace strew::cpu {

/// How many copies of a table take turns, so that equal neighbours do not wait for each other.
inline constexpr int kCopies = 4;

/// A lane of fewer entries is reduced in one piece.
inline constexpr int64_t kShortLane = 2 * kPiece;

/// A sheet of entries. Each has a value, and an index into its own line of the table.
struct Entries {
  Sheet sheet;
  Grid values;
  Grid index;
  /// Where each entry's line starts.
  Grid table;
  int64_t bound;
  std::optional<int64_t> padding;
  /// The bytes between a line's elements.
  int64_t stride;
  /// The bytes between `kCopies` copies of the table, if it has them. A row's entries take turns.
  int64_t copy_pitch = 0;
  ScatterOptions options = {};
};

/// Takes the entries in row-major order. Stops and returns false at a bad index.
using EntryLoop = bool (*)(const Entries& entries);

/// An index is int32 or int64. For these two, the values have the table's dtype, which is wide
/// unless they are only moved.
EntryLoop gather_loop(DType dtype, DType index);
EntryLoop scatter_loop(Reduce reduce, DType dtype, DType index);
/// Each row is a whole short lane, whose wide values are settled into a table of `dtype`.
EntryLoop settle_loop(Reduce reduce, DType dtype, DType index);
/// Adds 1 to dense 32-bit counters. Its index may also be uint8.
EntryLoop count_loop(DType index);

/// Multiplies dense numbers of a wide dtype by `factor`.
void scale_numbers(void* numbers, int64_t count, DType dtype, const Value& factor);

}  // namespace strew::cpu
