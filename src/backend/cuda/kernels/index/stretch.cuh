// A block's stretch of a mask.
#pragma once

#include "backend/cuda/kernels/common/walk.cuh"
#include "backend/cuda/kernels/common/warp.cuh"
#include "backend/gpu/kernels/mask.h"

namespace strew::kernels {

template <typename Walk>
struct Stretch {
  using Offset = typename Walk::Offset;

  Stretch(const Stretches& stretches, const Walk& steps)
      : walk(steps),
        begin(static_cast<Offset>(blockIdx.x * stretches.steps)),
        end(static_cast<Offset>(min(begin + stretches.steps, walk.count))),
        in_words(stretches.in_words) {}

  /// A bit for each of this thread's steps in the round that starts at `first`.
  u32 truths(Offset first) const {
    const u8* const mask = operand<u8>(walk, kMask);
    first += static_cast<int>(threadIdx.x) * kTruthsEach;
    u32 bits = 0;
    if (in_words && first + kTruthsEach <= end) {
      const Word128 word = load_constant(reinterpret_cast<const Word128*>(mask + first));
#pragma unroll
      for (int i = 0; i < 4; ++i) bits |= nonzero_bytes(word.parts[i]) << (4 * i);
    } else if (first < end) {
#pragma unroll
      for (int i = 0; i < kTruthsEach; ++i) {
        const u8 byte = mask[locate(walk, min(first + i, end - 1))[kMask]];
        bits |= byte != 0 && first + i < end ? 1U << i : 0;
      }
    }
    return bits;
  }

  /// Each byte's top bit is set unless it is zero, and the product collects those four.
  static u32 nonzero_bytes(u32 word) {
    return ((((word & 0x7f7f7f7fU) + 0x7f7f7f7fU) | word) & 0x80808080U) * 0x00204081U >> 28;
  }

  const Walk& walk;
  Offset begin;
  Offset end;
  bool in_words;
};

}  // namespace strew::kernels
