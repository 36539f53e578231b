// From a step of a walk to each operand's offset.
#pragma once

#include "cuda/kernels/hardware.cuh"

namespace strew::kernels {

/// The compiler drops the arithmetic for operands that a kernel never looks at.
template <typename Offset>
struct Place {
  Word<sizeof(Offset)> offset[kOperands];  // Unsigned, because partial sums may wrap.

  Offset operator[](int k) const { return static_cast<Offset>(offset[k]); }
};

template <typename Offset, int kAxes>
Place<Offset> locate(const DeviceWalk<Offset, kAxes>& walk, Offset step) {
  using Unsigned = Word<sizeof(Offset)>;
  constexpr int kUnroll = kAxes <= ShortWalk::kAxes ? kAxes : 1;
  Place<Offset> place{};
  auto steps = static_cast<Unsigned>(step);
#pragma unroll kUnroll
  for (int d = 0; d < kAxes; ++d) {
    const DeviceAxis& axis = walk.axes[d];
#pragma unroll
    for (int k = 0; k < kOperands; ++k)
      place.offset[k] += steps * static_cast<Unsigned>(axis.leap[k]);
    if (kAxes > MatrixWalk::kAxes && d + 1 == static_cast<int>(walk.rank)) break;
    steps += multiply_high(steps, static_cast<Unsigned>(axis.multiplier));
    steps >>= static_cast<int>(axis.shift);
  }
  return place;
}

template <typename T, typename Walk>
T* operand(const Walk& walk, int k) {
  return static_cast<T*>(walk.data[k]);
}

/// Calls `visit(u, step)` for this thread's share of a walk: up to `kUnroll` steps, a block apart,
/// so that neighbouring threads have neighbouring steps.
template <int kUnroll, typename Walk, typename Visit>
void for_each_own_step(const Walk& walk, Visit&& visit) {
  using Offset = typename Walk::Offset;
  const Offset first =
      static_cast<Offset>(blockIdx.x) * (kThreads * kUnroll) + static_cast<int>(threadIdx.x);
#pragma unroll
  for (int u = 0; u < kUnroll; ++u) {
    const Offset step = first + u * kThreads;
    if (step < static_cast<Offset>(walk.count)) visit(u, step);
  }
}

}  // namespace strew::kernels
