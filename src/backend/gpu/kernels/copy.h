// The kernels that copy and fill.
#pragma once

#include "backend/gpu/kernels/common.h"
#include "plan/padded.h"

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

inline constexpr int kPartAxes = 4;
/// As many as fit among a kernel's arguments.
inline constexpr int kMostParts = 28;

/// A part of a join, which is a fill if it has no source. A step moves one word or, if the part is
/// packed, as many as lie in 16 aligned bytes of the source.
struct PartArgs {
  void* dst;
  const void* src;
  /// The words along each axis.
  u32 extent[kPartAxes];
  /// From one step to the next, in words. Each of the destination's exceeds the faster axes' reach.
  i32 dst_stride[kPartAxes];
  i32 src_stride[kPartAxes];
  /// As in `DeviceAxis`, for the steps along all axes but the last.
  u32 multiplier[kPartAxes - 1];
  /// The size of a word as a power of two, plus `kPacked`.
  u32 form;
};

inline constexpr u32 kPacked = 8;

struct PartsArgs {
  Bits pattern;
  /// The destination's bytes that the parts lie in. A block takes a tile of them, and the first
  /// tile starts at the word that holds the first byte.
  Bounds bounds;
  PartArgs parts[kMostParts];
  u32 count;
  u32 tile_bytes;
};

struct CopyParts {
  static constexpr char kName[] = "copy_parts";
  using Arguments = PartsArgs;

  /// Whether a tile is put together in shared memory. The parts must then cover their bounds.
  Constant<bool> staged;
  /// The most that any part has, and at least 2.
  Constant<int> axes;
  /// Room for it, with a word to spare at either end.
  ShaderConstant<int> staged_words;
  ShaderConstant<int> unroll;
};

/// As many as fit among a kernel's arguments.
inline constexpr int kMostRuns = 188;

/// Runs of bytes, which follow one another in the destination.
struct RunsArgs {
  void* dst;
  const void* src[kMostRuns];
  /// In the destination, where the last is below 2^31.
  u32 ends[kMostRuns];
  u32 count;
};

struct CopyRuns {
  static constexpr char kName[] = "copy_runs";
  using Arguments = RunsArgs;

  Constant<int> unroll;
};

struct PadGradientArgs {
  PaddedAxis axes[kPaddedAxes];
};

struct PadGradient {
  static constexpr char kName[] = "pad_gradient";
  using Arguments = PadGradientArgs;

  Constant<DType> type;
  Constant<int> unroll;
  ShaderConstant<Variant> variant;
};

}  // namespace strew::kernels
