// From a step of a walk to each operand's offset.
#pragma once

#include "backend/cuda/kernels/common/hardware.cuh"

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

/// One lane's entries, as a walk that starts at the lane's place.
template <typename Walk>
struct Line {
  using Offset = typename Walk::Offset;

  Line(const Walk& lanes, Offset lane, const i64* entry_stride)
      : data(lanes.data), start(locate(lanes, lane)), stride(entry_stride) {}

  /// Operand `k`'s element at `entry`.
  template <typename T>
  T* at(int k, Offset entry) const {
    return operand<T>(*this, k) + locate(*this, entry)[k];
  }

  friend Place<Offset> locate(const Line& line, Offset entry) {
    Place<Offset> place = line.start;
    place.step = entry;
#pragma unroll
    for (int k = 0; k < kOperands; ++k) {
      place.offset[k] += entry * static_cast<Word<sizeof(Offset)>>(line.stride[k]);
    }
    return place;
  }

  void* const* data;
  Place<Offset> start;
  const i64* stride;
};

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

  /// With `repeats_last`, steps past the end repeat the last, so that every place can be read.
  explicit Share(const Walk& walk, bool repeats_last = false)
      : count_(static_cast<Offset>(walk.count)) {
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      places_[u] = {repeats_last ? min(step(u), count_ - 1) : step(u), {}};
    }
    locate(walk, places_);
  }

  const Place<Offset>& operator[](int u) const { return places_[u]; }

  /// Calls `visit(u, place)` for each step before the end.
  template <typename Visit>
  void for_each(const Visit& visit) const {
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      if (step(u) < count_) visit(u, places_[u]);
    }
  }

 private:
  static Offset step(int u) {
    const Offset first =
        static_cast<Offset>(blockIdx.x) * (kThreads * kUnroll) + static_cast<int>(threadIdx.x);
    return first + u * kThreads;
  }

  Offset count_;
  Place<Offset> places_[kUnroll];
};

}  // namespace strew::kernels
