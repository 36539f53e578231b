// What the lanes of a warp do together. The whole warp must call each function that votes.
#pragma once

#include "cuda/kernels/hardware.cuh"

namespace strew::kernels {

inline constexpr u32 kWholeWarp = ~0U;

inline int lane_number() { return static_cast<int>(threadIdx.x % kWarp); }
inline u32 lanes_before() { return (1U << lane_number()) - 1; }

/// The `value` of another lane, in a type of whole 32-bit words.
template <typename T>
T shuffle(const T& value, int lane) {
  struct Words {
    u32 word[sizeof(T) / 4];
  };
  auto words = bit_cast<Words>(value);
#pragma unroll
  for (u32& word : words.word) word = __shfl_sync(kWholeWarp, word, lane);
  return bit_cast<T>(words);
}

/// Atomics on one address take turns. So where many lanes have one key, this reduces the values of
/// each key into its first lane. Returns whether this lane still holds a value. Finding out that
/// there is no crowd costs one vote, on the key of lane `probe`.
template <typename Op, typename Key, typename Values>
bool merge_crowds(Key key, Values& values, int probe) {
  if (__popc(__ballot_sync(kWholeWarp, key == shuffle(key, probe))) < kCrowd) return true;

  const u32 peers = __match_any_sync(kWholeWarp, key);
  // Each round doubles the number of later peers that a lane has taken in.
  for (int next = __ffs(peers & (~1U << lane_number())) - 1; __any_sync(kWholeWarp, next >= 0);) {
    const Values later = shuffle(values, next);
    const int after = shuffle(next, next);
    if (next < 0) continue;
    values = Values::of([&](int i) { return Op::apply(values[i], later[i]); });
    next = after;
  }
  return (peers & lanes_before()) == 0;
}

}  // namespace strew::kernels
