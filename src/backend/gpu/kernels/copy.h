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

inline constexpr int kPartAxes = 3;
/// A power of two of them that fit among a kernel's arguments.
inline constexpr int kMostParts = 32;

/// A part of a join. It is a fill if it has no source.
struct PartArgs {
  void* dst;
  const void* src;
  u32 first_block;
  u32 extent[kPartAxes];
  i32 dst_stride[kPartAxes];
  i32 src_stride[kPartAxes];
};

struct PartsArgs {
  Bits pattern;
  PartArgs parts[kMostParts];
  u32 count;
};

struct CopyParts {
  static constexpr char kName[] = "copy_parts";
  using Arguments = PartsArgs;

  Constant<DType> type;
  Constant<int> unroll;
};

}  // namespace strew::kernels
