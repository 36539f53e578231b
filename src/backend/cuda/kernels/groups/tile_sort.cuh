// A block's stable sort of one tile by one digit.
#pragma once

#include "backend/cuda/kernels/common/warp.cuh"
#include "backend/cuda/kernels/groups/keys.cuh"

namespace strew::kernels {

static_assert(kRadix == kThreads, "Thread d keeps the books of digit d.");

using HeldMembers = Member[kMembersPerThread];

/// Where in the tile a thread's member `i` is, if each holds `held`. A warp holds one stretch.
inline u32 held_place(int i, int held = kMembersPerThread) {
  return (threadIdx.x / kWarp * held + i) * kWarp + lane_number();
}

/// How many of the warp's members so far have this digit, which `counts` keeps track of. Votes find
/// the lanes that share it in a fixed time, where the match instruction takes longer for each
/// distinct value. Only the lanes in `peers` have a member, and they come first.
template <typename Count>
u32 rank_in_warp(Count* counts, u32 digit, u32 peers = kWholeWarp) {
#pragma unroll
  for (int bit = 0; bit < kDigitBits; ++bit) peers &= lanes_that_agree(digit, 1U << bit);
  const u32 rank = counts[digit] + __popc(peers & lanes_before());
  __syncwarp();
  if (peers >> lane_number() == 1) counts[digit] = rank + 1;
  __syncwarp();
  return rank;
}

/// It lives in shared memory, and the whole block must call each method.
class TileSort {
 public:
  /// Where a thread's digit starts in the sorted tile, and how many members have it.
  struct Run {
    u32 start;
    u32 count;
  };

  /// Sorts each thread's first `held` members into this tile. Calls `counted(count)` as soon as a
  /// run's count is known.
  template <typename Counted>
  Run sort(const HeldMembers& members, int held, int pass, int digit_bits, const Counted& counted) {
    u32* const own = counts_[threadIdx.x / kWarp];
    for (int d = lane_number(); d < kRadix; d += kWarp) own[d] = 0;
    __syncwarp();
    u32 rank[kMembersPerThread];
#pragma unroll
    for (int i = 0; i < kMembersPerThread; ++i) {
      if (i == held) break;
      rank[i] = rank_in_warp(own, digit_of(members[i].group, pass, digit_bits));
    }
    __syncthreads();

    u32 count = 0;
    u32 before[kWarps];
#pragma unroll
    for (int w = 0; w < kWarps; ++w) {
      before[w] = count;
      count += counts_[w][threadIdx.x];
    }
    counted(count);
    const u32 start = sum_before(count);
#pragma unroll
    for (int w = 0; w < kWarps; ++w) counts_[w][threadIdx.x] = start + before[w];
    __syncthreads();

#pragma unroll
    for (int i = 0; i < kMembersPerThread; ++i) {
      if (i == held) break;
      sorted_[own[digit_of(members[i].group, pass, digit_bits)] + rank[i]] = members[i];
    }
    __syncthreads();
    return {start, count};
  }

  Member operator[](u32 place) const { return sorted_[place]; }

  /// The sum of the earlier threads' values. A barrier must come before the next call.
  u32 sum_before(u32 value) {
    u32 sum = sum_through_lane(value);
    if (lane_number() == kWarp - 1) warp_sums_[threadIdx.x / kWarp] = sum;
    __syncthreads();
#pragma unroll
    for (u32 w = 0; w < kWarps; ++w) sum += w < threadIdx.x / kWarp ? warp_sums_[w] : 0;
    return sum - value;
  }

 private:
  static constexpr int kWarps = kThreads / kWarp;

  Member sorted_[kTile];
  u32 counts_[kWarps][kRadix];
  u32 warp_sums_[kWarps];
};

}  // namespace strew::kernels
