// The kernels that copy and fill.
#pragma once

#include "backend/gpu/kernels/common.h"

namespace strew::kernels {

/// In a walk over the slots of rows, the counter of a slot's first column.
inline constexpr int kColumn = 2;
/// In a walk over tiles or within one, the operands from here on count along the axes that are cut.
inline constexpr int kCut = 2;
/// A tile is cut from at most two axes.
inline constexpr int kCuts = 2;

/// The destination's rows. Where it has no dense ones, each element is a row.
struct Row {
  i64 extent;
  /// Whether a row may share its first or last sector with bytes that are not written.
  Flag shares_first;
  Flag shares_last;
};

struct FillArgs {
  Bits pattern;
  Row row;
};

struct FillRows {
  static constexpr char kName[] = "fill_rows";
  using Arguments = FillArgs;

  Constant<DType> type;
  /// The elements in a slot, and the slots that a thread takes.
  Constant<int> count;
  Constant<int> unroll;
  /// Whether a row may start or end inside a slot.
  ShaderConstant<bool> ragged;
};

struct CopyRowsArgs {
  Row row;
  i64 src_stride;
  Flag conjugate;
};

struct CopyRows {
  static constexpr char kName[] = "copy_rows";
  using Arguments = CopyRowsArgs;

  Constant<DType> to;
  Constant<DType> from;
  Constant<int> count;
  Constant<int> unroll;
  ShaderConstant<bool> ragged;
  ShaderConstant<Access> access;
  ShaderConstant<Variant> variant;
};

}  // namespace strew::kernels
