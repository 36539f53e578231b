// What the lanes of a warp do together. The whole warp must call each function that votes.
#pragma once

#include "backend/cuda/kernels/common/hardware.cuh"

namespace strew::kernels {

inline constexpr u32 kWholeWarp = ~0U;

inline int lane_number() { return static_cast<int>(threadIdx.x % kWarp); }
inline u32 lanes_before() { return (1U << lane_number()) - 1; }

/// The `value` of another lane, in a type of whole 32-bit words.
template <typename T>
T shuffle(const T& value, int lane) {
  auto words = bit_cast<Words<T>>(value);
#pragma unroll
  for (u32& word : words.word) word = __shfl_sync(kWholeWarp, word, lane);
  return bit_cast<T>(words);
}

/// The sum of `n` over this lane and the earlier ones.
template <typename T>
T sum_through_lane(T n) {
#pragma unroll
  for (int distance = 1; distance < kWarp; distance *= 2) {
    const T earlier = __shfl_up_sync(kWholeWarp, n, distance);
    if (lane_number() >= distance) n += earlier;
  }
  return n;
}

template <typename T>
T sum_in_warp(T n) {
  return __shfl_sync(kWholeWarp, sum_through_lane(n), kWarp - 1);
}

/// Sums a number that each thread has over a block of `kThreads`. Declare it `__shared__`.
template <typename T>
class BlockSums {
 public:
  struct Sums {
    T before;
    T total;
  };

  /// Over the earlier threads, and over all. Every thread calls it, and it is a barrier.
  Sums scan(T own) {
    const T through = sum_through_lane(own);
    __syncthreads();
    if (lane_number() == kWarp - 1) of_warp_[threadIdx.x / kWarp] = through;
    __syncthreads();
    Sums sums{through - own, 0};
#pragma unroll
    for (u32 w = 0; w < kThreads / kWarp; ++w) {
      sums.before += w < threadIdx.x / kWarp ? of_warp_[w] : 0;
      sums.total += of_warp_[w];
    }
    return sums;
  }

 private:
  T of_warp_[kThreads / kWarp];
};

/// Atomics on one address take turns. So where many lanes have one key, their values are reduced in
/// the warp first. Finding out that there is no crowd costs two votes: on the key of the last
/// crowd, and on that of one lane.
template <typename Op, typename Key>
class Crowds {
 public:
  /// Returns whether this lane still holds a value.
  template <typename Values>
  bool merge(Key key, Values& values) {
    if (!is_crowded(key)) {
      popular_ = shuffle(key, ++probe_);
      if (!is_crowded(key)) return true;
    }
    const u32 peers = __match_any_sync(kWholeWarp, key);
    // Each round doubles the number of later peers that a lane has taken in.
    int next = __ffs(peers & (~1U << lane_number())) - 1;
    while (__any_sync(kWholeWarp, next >= 0)) {
      const Values later = shuffle(values, next);
      const int after = shuffle(next, next);
      if (next < 0) continue;
      values = values.template reduced<Op>(later);
      next = after;
    }
    return (peers & lanes_before()) == 0;
  }

 private:
  bool is_crowded(Key key) const {
    return __popc(__ballot_sync(kWholeWarp, key == popular_)) >= kCrowd;
  }

  Key popular_ = 0;
  int probe_ = 0;
};

}  // namespace strew::kernels
