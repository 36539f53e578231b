// The kernels that follow a mask.
#pragma once

#include "backend/gpu/kernels/index.h"

namespace strew::kernels {

/// In a round, each thread of a block tests so many neighbouring steps of a mask.
inline constexpr int kTruthsEach = 16;
inline constexpr int kMaskRound = kThreads * kTruthsEach;

/// A block takes a stretch of so many steps.
struct Stretches {
  i64* counts;
  i64 steps;
  /// Whether the mask is one run of bytes, which starts on a word.
  Flag in_words;
};

struct MaskCount {
  static constexpr char kName[] = "mask_count";
  using Arguments = Stretches;
};

struct CompactArgs {
  Stretches stretches;
  void* list;
  /// The list's one dimension.
  TableArgs along;
};

struct MaskCompact {
  static constexpr char kName[] = "mask_compact";
  using Arguments = CompactArgs;

  /// The list's words.
  Constant<DType> type;
  Constant<int> unroll;
  /// Whether the list gets a counter's offsets, and whether it is read rather than written.
  Constant<bool> lists_offsets;
  Constant<bool> scatters;
};

struct MaskFillArgs {
  Bits pattern;
  /// Used in its place, unless it is null.
  const void* value;
};

struct MaskFill {
  static constexpr char kName[] = "mask_fill";
  using Arguments = MaskFillArgs;

  Constant<DType> type;
  Constant<int> unroll;
};

}  // namespace strew::kernels
