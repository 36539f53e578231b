// The kernels of a softmax, dense or of groups.
#pragma once

#include "backend/gpu/kernels/groups.h"

namespace strew::kernels {

/// A line that is cut into parts takes two launches: one summarises each part into scratch, and the
/// next merges the summaries and writes each part.
// NOLINTNEXTLINE(performance-enum-size): GLSL reads it as a uint.
enum class SoftmaxPhase : u32 { WholeLine, Summarise, Finish };

struct SoftmaxArgs {
  i64 extent;
  i64 stride[3];
  Bounds input_bounds;
  Bounds saved_bounds;
  /// One for each part of each line.
  void* summaries;
  TeamShape team;
  /// A chunk is what a team holds in registers at once.
  u32 chunks;
  u32 chunks_per_part;
  u32 parts;
  /// In the whole grid.
  u32 blocks;
  SoftmaxPhase phase;
  Flag safe;
};

struct SoftmaxLines {
  static constexpr char kName[] = "softmax_lines";
  using Arguments = SoftmaxArgs;

  Constant<bool> log;
  Constant<bool> backward;
  Constant<DType> out_type;
  Constant<DType> in_type;
  /// A thread holds `slots` packs, each `along` elements of `lines` neighbouring lines.
  Constant<int> along;
  Constant<int> lines;
  Constant<int> slots;
  /// Whether a line outgrows the registers of its team or cluster, and is read twice.
  Constant<bool> chunked;
  /// Whether a row may start or end inside a pack of the output.
  ShaderConstant<bool> ragged;
  ShaderConstant<Access> access;
  /// As in `DotRows`.
  ShaderConstant<int> exchanges;
  ShaderConstant<bool> safe;
  ShaderConstant<Variant> variant;
};

/// In a softmax of groups, a counter of lines and entries.
inline constexpr int kSerial = 3;

struct GroupSoftmaxArgs {
  PieceArgs pieces;
  /// From one entry to the next.
  i64 input_pitch;
  i64 saved_pitch;
  const i32* labels;
  /// A finished one for each group and line.
  void* summaries;
  u32 packs;
  i32 pack_bits;
  Flag safe;
};

struct SoftmaxPieces {
  static constexpr char kName[] = "softmax_pieces";
  using Arguments = GroupSoftmaxArgs;

  Constant<bool> log;
  Constant<bool> backward;
  Constant<DType> type;
  /// In a pack.
  Constant<int> lines;
  Constant<bool> from_pieces;
  ShaderConstant<int> unroll;
  ShaderConstant<Variant> variant;
};

struct SoftmaxSpread {
  static constexpr char kName[] = "softmax_spread";
  using Arguments = GroupSoftmaxArgs;

  Constant<bool> log;
  Constant<bool> backward;
  Constant<DType> type;
  Constant<int> lines;
  Constant<int> unroll;
  ShaderConstant<Variant> variant;
};

}  // namespace strew::kernels
