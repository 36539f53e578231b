// Plans for the operators that follow a mask, whose bytes are true unless they are zero.
#pragma once

#include "plan/copy.h"
#include "plan/index.h"
#include "plan/stretches.h"

namespace strew {

/// A mask in row-major order, cut into stretches. The plan counts the true elements of each.
struct MaskPlan {
  /// Over `kMasked` and `kMask`.
  Walk walk;
  /// One for each stretch, on the device.
  int64_t* counts;

  int64_t stretch() const { return stretch_of(walk.count()); }
  int64_t stretches() const { return stretches_in(walk.count()); }
};

enum class Compaction : uint8_t {
  /// `kMasked` is a counter, and the list of int64 gets its values.
  Locate,
  /// The list gets the elements.
  Select,
  /// The elements get the list's values.
  Scatter,
};

/// Pairs the true elements of a mask that has been counted with those of a list, in order.
struct CompactionPlan : MaskPlan {
  Compaction job;
  Operand list;
  /// To go past the list's bound is a bad index.
  TableAxis along;
};

/// The walk is over `kMasked`, as opaque words, and `kMask`, in the order of the first.
struct MaskedFillPlan : FillPlan {
  /// An element on the device to use in place of the pattern, or null.
  const void* value;
};

/// The walk over `elements` and `mask` in row-major order. Both broadcast to `shape`.
Walk mask_walk(Ints shape, const ConstView& elements, const ConstView& mask);

MaskedFillPlan plan_masked_fill(const View& x, const ConstView& mask, const Value& constant,
                                const void* value);

}  // namespace strew
