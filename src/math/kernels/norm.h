// The kernels of the normalisation layers. A pointer to what is left out is null.
#pragma once

#include "backend/vulkan/kernels/declarations.h"

namespace strew::math::kernels {

using namespace strew::vulkan::kernels;

struct RowNormArgs {
  /// The result, or the gradient of `x`.
  void* result;
  const void* x;
  const void* grad;
  const void* weight;
  const void* bias;
  void* mean;
  void* scale;
  /// For each team, a row of its sums for the weight's gradient, and one for the bias's.
  void* sums;
  /// The bits of a `Number`.
  u64 epsilon;
  TeamShape team;
  u32 rows;
  u32 columns;
  /// A team takes every `teams`th row, in `turns` turns.
  u32 teams;
  u32 turns;
  /// A chunk is what a team holds of a row.
  u32 chunks;
};

struct RowNormConstants {
  Constant<DType> type;
  Constant<DType> affine_type;
  Constant<DType> saved_type;
  /// Whether it is a layer norm, and not an RMS norm.
  Constant<bool> centres;
  Constant<bool> has_weight;
  Constant<bool> has_bias;
  /// The elements in a pack, and the packs that a thread holds.
  Constant<int> count;
  Constant<int> held;
  Constant<bool> chunked;
  Constant<bool> exchanges;
  Constant<Variant> variant;
};

struct NormRows {
  static constexpr char kName[] = "norm_rows";
  using Arguments = RowNormArgs;

  RowNormConstants rows;
};

struct NormRowsBackward {
  static constexpr char kName[] = "norm_rows_backward";
  using Arguments = RowNormArgs;

  RowNormConstants rows;
};

/// A cell is one channel of one batch element, or for batch norm of them all.
struct NormCellsArgs {
  /// Planes of a `Number` for each cell. The first two hold its sums, and the next ones receive the
  /// coefficients of `Op::Normalise` or `Op::NormaliseBackward`.
  void* planes;
  const void* weight;
  const void* bias;
  /// One for each group.
  void* mean;
  void* scale;
  void* running_mean;
  void* running_variance;
  /// For batch norm. Otherwise each cell's share of these replaces its sums.
  void* weight_grad;
  void* bias_grad;
  /// The bits of `Number`s. `elements` are those of a group.
  u64 epsilon;
  u64 momentum;
  u64 elements;
  u32 cells;
  u32 channels;
  u32 group_size;
  Flag is_frozen;
};

struct NormCells {
  static constexpr char kName[] = "norm_cells";
  using Arguments = NormCellsArgs;

  Constant<bool> backward;
  Constant<DType> affine_type;
  Constant<DType> saved_type;
  Constant<DType> running_type;
  Constant<Variant> variant;
};

}  // namespace strew::math::kernels
