#pragma once

#include "core/dtypes.h"
#include "plan/walk.h"

namespace strew {

enum class CopyPattern : uint8_t {
  /// One run of bytes, unchanged.
  Dense,
  /// The source moves fastest along another axis than the destination.
  Transpose,
  /// Both move fastest along the first axis, or the source is broadcast along it.
  Rows,
};

/// The walk follows the destination. A copy that converts nothing moves opaque words.
struct CopyPlan {
  /// Unlike braces, a constructor does not have GCC clear all the room for axes.
  CopyPlan(const Walk& rows, bool conjugates) : walk(rows), conjugate(conjugates) {}

  /// Whether elements stay as they are.
  bool only_moves() const {
    return !conjugate && walk.operands[kDst].dtype == walk.operands[kSrc].dtype;
  }

  Walk walk;
  bool conjugate;
  CopyPattern pattern = CopyPattern::Rows;
  /// The axis along which the source moves fastest.
  int source_axis = 0;
};

/// The walk over `dst` and `src`, which broadcasts to it.
Walk walk_of(const ConstView& dst, const ConstView& src);

/// The axis along which the source moves least, repeats aside.
int fastest_source_axis(const Walk& walk);

CopyPlan plan_copy(const Walk& walk, bool conjugate = false);

/// The walk is over opaque words, and `pattern` fills any of them.
struct FillPlan {
  Walk walk;
  Value pattern;
};

FillPlan plan_fill(const View& x, const Value& value);

}  // namespace strew
