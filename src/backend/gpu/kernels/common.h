// What the kernels of every family share with the host.
//
// A kernel takes its own arguments, and then a walk if it needs one. Among arguments, a stride
// counts elements and a pitch counts bytes.
#pragma once

#include "backend/gpu/kernels/types.h"
#include "plan/operands.h"

namespace strew::kernels {

/// The size of a block, unless a strategy needs another.
inline constexpr int kThreads = 256;
/// The threads of a warp that must have one destination for merging their values to pay.
inline constexpr int kCrowd = 4;

/// Sixteen bytes that hold one element or several.
struct Bits {
  u64 low;
  u64 high;
};

/// An axis of a walk, in the units of the walk's offsets.
struct DeviceAxis {
  /// What a step along this axis adds to an offset beyond the steps of the faster axes that it
  /// replaces. So an offset needs only quotients, and no remainders. On the first axis, the stride.
  i64 leap[kOperands];
  /// n / extent is the high half of n * multiplier, >> shift, in the width of the walk's steps.
  u64 multiplier;
  i64 shift;
};

/// How the elements of a pack lie in memory: as one aligned word, side by side, or anyhow.
enum class Access : u8 { Aligned, Shifted, Strided };

/// The addresses from a view's lowest byte up to, but not including, `end`. A kernel may read any
/// of them, so that it can load whole words and ignore what lies between the elements.
struct Bounds {
  u64 begin;
  u64 end;
};

/// How a block's threads form teams. A team's members lie 2^spacing_log2 threads apart, so that
/// many teams interleave.
struct TeamShape {
  i32 members_log2;
  i32 spacing_log2;
};

}  // namespace strew::kernels
