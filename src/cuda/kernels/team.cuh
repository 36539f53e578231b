#pragma once

#include "cuda/kernels/hardware.cuh"

namespace strew::kernels {

/// Threads of a block that share a reduction. Their number and spacing are powers of two, the
/// spacing is at most a warp, and a block holds a whole number of interleaved sets of teams.
class Team {
 public:
  explicit Team(TeamShape shape)
      : shape_(shape), spacing_(1 << shape.spacing_log2), span_(spacing_ << shape.members_log2) {}

  int members() const { return 1 << shape_.members_log2; }
  int member() const { return (thread() >> shape_.spacing_log2) & (members() - 1); }

  /// This team's number in the grid's first dimension.
  template <typename Offset>
  Offset number() const {
    const auto teams_in_block = static_cast<int>(blockDim.x >> shape_.members_log2);
    const int in_block = ((thread() & -span_) >> shape_.members_log2) + (thread() & (spacing_ - 1));
    return static_cast<Offset>(blockIdx.x) * teams_in_block + in_block;
  }

  /// Gives each member the same bits: every member's `value`, folded by the commutative `combine`
  /// in a fixed order. The whole block must call it.
  template <typename T, typename Combine>
  T reduce(T value, Combine combine) const {
    value = reduce_in_warp(value, combine, span_ < kWarp ? span_ : kWarp);
    if (span_ <= kWarp) return value;

    __shared__ T of_warp[kMostThreads];  // One array for each `combine`, so one barrier suffices.
    const int column = thread() & (spacing_ - 1);
    const int lane = thread() % kWarp;
    if (lane < spacing_) of_warp[thread() / kWarp * spacing_ + column] = value;
    __syncthreads();

    const int count = span_ / kWarp * spacing_;
    const T* const partials = of_warp + (thread() & -span_) / kWarp * spacing_;
    value = partials[lane & (count - 1)];
    for (int i = lane + kWarp; i < count; i += kWarp) value = combine(value, partials[i]);
    return reduce_in_warp(value, combine, count < kWarp ? count : kWarp);
  }

 private:
  static int thread() { return static_cast<int>(threadIdx.x); }

  template <typename T, typename Combine>
  T reduce_in_warp(T value, Combine combine, int width) const {
#pragma unroll 1
    for (int distance = spacing_; distance < width; distance *= 2) {
      value = combine(value, __shfl_xor_sync(~0U, value, distance));
    }
    return value;
  }

  TeamShape shape_;
  int spacing_;
  int span_;
};

}  // namespace strew::kernels
