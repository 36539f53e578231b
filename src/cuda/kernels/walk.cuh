// From a step of a walk to each operand's offset.
#pragma once

#include "cuda/kernels/hardware.cuh"

namespace strew::kernels {

/// The compiler drops the arithmetic for operands that a kernel never looks at.
template <typename Offset>
struct Place {
  Offset step;
  Word<sizeof(Offset)> offset[kOperands];  // Unsigned, because partial sums may wrap.

  Offset operator[](int k) const { return static_cast<Offset>(offset[k]); }
};

/// Works out the offsets of places that hold only a step. Together they read each axis once.
template <typename Offset, int kAxes, int kCount>
void locate(const DeviceWalk<Offset, kAxes>& walk, Place<Offset> (&places)[kCount]) {
  using Unsigned = Word<sizeof(Offset)>;
  constexpr int kUnroll = kAxes <= ShortWalk::kAxes ? kAxes : 1;
  Unsigned steps[kCount];
#pragma unroll
  for (int i = 0; i < kCount; ++i) steps[i] = places[i].step;
#pragma unroll kUnroll
  for (int d = 0; d < kAxes; ++d) {
    const DeviceAxis& axis = walk.axes[d];
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
#pragma unroll
      for (int k = 0; k < kOperands; ++k) {
        places[i].offset[k] += steps[i] * static_cast<Unsigned>(axis.leap[k]);
      }
    }
    if (kAxes > MatrixWalk::kAxes && d + 1 == static_cast<int>(walk.rank)) break;
#pragma unroll
    for (Unsigned& n : steps) {
      n = multiply_high(n, static_cast<Unsigned>(axis.multiplier)) >> static_cast<int>(axis.shift);
    }
  }
}

template <typename Offset, int kAxes>
Place<Offset> locate(const DeviceWalk<Offset, kAxes>& walk, Offset step) {
  Place<Offset> place[] = {{step, {}}};
  locate(walk, place);
  return place[0];
}

template <typename T, typename Walk>
T* operand(const Walk& walk, int k) {
  return static_cast<T*>(walk.data[k]);
}

/// The first number in [low, high) that `holds` for, as it must for all later ones, or `high`.
template <typename Predicate>
u32 first_where(u32 low, u32 high, const Predicate& holds) {
  while (low < high) {
    const u32 middle = low + (high - low) / 2;
    if (holds(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return high;
}

/// This thread's share of a walk: up to `kUnroll` steps, a block apart, so that neighbouring
/// threads have neighbouring steps.
template <int kUnroll, typename Walk>
class Share {
 public:
  using Offset = typename Walk::Offset;

  explicit Share(const Walk& walk) : count_(static_cast<Offset>(walk.count)) {
    const Offset first =
        static_cast<Offset>(blockIdx.x) * (kThreads * kUnroll) + static_cast<int>(threadIdx.x);
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) places_[u] = {first + u * kThreads, {}};
    locate(walk, places_);
  }

  /// Calls `visit(u, place)`.
  template <typename Visit>
  void for_each(const Visit& visit) const {
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      if (places_[u].step < count_) visit(u, places_[u]);
    }
  }

 private:
  Offset count_;
  Place<Offset> places_[kUnroll];
};

}  // namespace strew::kernels
