// From a step of a walk to each operand's offset.
#pragma once

#include "cuda/kernels/hardware.cuh"

namespace strew::kernels {

/// The compiler drops the arithmetic for operands that a kernel never looks at.
template <typename Offset>
struct Place {
  Offset offset[kOperands];

  Offset operator[](int k) const { return offset[k]; }

  void advance(const DeviceAxis& axis, Offset steps) {
#pragma unroll
    for (int k = 0; k < kOperands; ++k) offset[k] += steps * static_cast<Offset>(axis.stride[k]);
  }

  /// Advances by the coordinate that `step` has along `axis`, and returns the rest of `step`.
  Offset consume(const DeviceAxis& axis, Offset step) {
    using Unsigned = Word<sizeof(Offset)>;
    const auto n = static_cast<Unsigned>(step);
    const Unsigned high = multiply_high(n, static_cast<Unsigned>(axis.multiplier));
    const auto rest = static_cast<Offset>((n + high) >> static_cast<int>(axis.shift));
    advance(axis, step - rest * static_cast<Offset>(axis.extent));
    return rest;
  }
};

template <typename Offset, int kAxes>
Place<Offset> locate(const DeviceWalk<Offset, kAxes>& walk, Offset step) {
  Place<Offset> place{};
  if constexpr (kAxes <= MatrixWalk::kAxes) {
    if constexpr (kAxes == 2) step = place.consume(walk.axes[0], step);
    place.advance(walk.axes[kAxes - 1], step);
  } else {
    constexpr int kUnroll = kAxes <= ShortWalk::kAxes ? kAxes : 1;
#pragma unroll kUnroll
    for (int d = 0; d < kAxes; ++d) {
      if (d >= static_cast<int>(walk.rank)) break;
      step = place.consume(walk.axes[d], step);
    }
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
