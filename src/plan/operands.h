// Which of a walk's operands is which, in each family. GPU kernels include this file too.
#pragma once

namespace strew {

inline constexpr int kOperands = 4;

// Copy. A fill has only the first.
inline constexpr int kDst = 0;
inline constexpr int kSrc = 1;

// Gather, scatter and bincount.
/// What gather writes and scatter reads, element for element with the index.
inline constexpr int kValues = 0;
inline constexpr int kIndex = 1;
/// What the index points into.
inline constexpr int kTable = 2;
/// Counts through the index in row-major order, for error messages.
inline constexpr int kPosition = 3;
/// In a reduction of sorted members, which has no positions to count.
inline constexpr int kWinners = 3;

// Masks.
/// The elements that the mask chooses among.
inline constexpr int kMasked = 0;
inline constexpr int kMask = 1;

// Softmax.
inline constexpr int kOut = 0;
/// The forward pass's `x`, or the backward pass's `grad`.
inline constexpr int kInput = 1;
/// The backward pass's `y`. The forward pass repeats `x` here.
inline constexpr int kSaved = 2;

// Settling a staged scatter, after `kOut`. Counts may be null.
inline constexpr int kTotals = 1;
inline constexpr int kCounts = 2;

}  // namespace strew
