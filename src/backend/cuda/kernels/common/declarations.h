// What the host and every CUDA kernel agree on, beyond what both GPUs share.
#pragma once

#include "backend/gpu/kernels/common.h"

namespace strew::kernels {

inline constexpr int kWarp = 32;
/// One round of the banks of shared memory.
inline constexpr int kBankBytes = 128;
inline constexpr int kMostThreads = 1024;
/// In blocks.
inline constexpr int kLargestCluster = 16;

struct alignas(16) Word128 {
  u32 parts[4];
};

/// Divides by a multiplication. It is exact while the dividend times the divisor is below 2^31.
struct Divisor {
  explicit Divisor(i64 divisor)
      : value(static_cast<i32>(divisor)), multiplier(static_cast<u32>((1LL << 31) / divisor + 1)) {}

  int quotient(int n) const { return static_cast<int>(u64{2U * n} * multiplier >> 32); }

  i32 value;
  u32 multiplier;
};

/// A `Walk` of at most `kCapacity` axes whose count and offsets fit in `OffsetType`. A smaller
/// capacity is a prefix of a larger one. Capacities up to 2 are padded with unit axes.
template <typename OffsetType, int kCapacity>
struct DeviceWalk {
  using Offset = OffsetType;
  static constexpr int kAxes = kCapacity;

  void* data[kOperands];
  i64 count;
  i64 rank;
  DeviceAxis axes[kCapacity];
};

using List = DeviceWalk<i64, 1>;
using MatrixWalk = DeviceWalk<i32, 2>;
using ShortWalk = DeviceWalk<i32, 12>;
/// More axes would mean more than 2^48 steps.
using AnyWalk = DeviceWalk<i64, 48>;

}  // namespace strew::kernels
