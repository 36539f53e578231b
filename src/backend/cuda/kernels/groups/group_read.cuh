#pragma once

#include "backend/cuda/kernels/groups/keys.cuh"

namespace strew::kernels {

// group_read: starts a sort, in the one pass that reads the index.
//
// Work:      a block turns a tile of entries into members, counts the digits of every pass, and
//            looks for a key that is below the one before it.
// Requires:  a walk that takes each lane's entries in their order.
// Compiled:  per `KeyConstants` and class of walk.
// Otherwise: group_tiles, if a lane's entries fit in a tile.
template <typename Index, int kCarriedBytes, bool kLabels, typename Walk>
__global__ void __launch_bounds__(kThreads)
    group_read(const GroupReadArgs args, const __grid_constant__ Walk walk) {
  __shared__ u32 counts[kMostPasses][kRadix];
  __shared__ u32 keys[1 + kTile];
  const auto count = static_cast<u32>(walk.count);
  const u32 first = blockIdx.x * kTile;
  const auto place = [](int i) { return i * kThreads + threadIdx.x; };

  KeyReader<Index, kCarriedBytes, kLabels, Walk> reader(args.keys, walk);
  Member members[kMembersPerThread + 1];  // The last is the one before the tile.
  reader.read(members, count, 0,
              [&](int i) { return i < kMembersPerThread ? first + place(i) : max(first, 1U) - 1; });
  reader.report();

  for (auto& digits : counts) digits[threadIdx.x] = 0;
  if (threadIdx.x == 0) keys[0] = members[kMembersPerThread].group;
#pragma unroll
  for (int i = 0; i < kMembersPerThread; ++i) keys[1 + place(i)] = members[i].group;
  __syncthreads();

  bool descends = false;
#pragma unroll
  for (int i = 0; i < kMembersPerThread; ++i) {
    if (first + place(i) >= count) break;
    args.members[first + place(i)] = members[i];
    descends |= members[i].group < keys[place(i)];
#pragma unroll
    for (int pass = 0; pass < kMostPasses; ++pass) {
      if (pass >= args.passes) break;
      atomicAdd(&counts[pass][digit_of(members[i].group, pass, args.digit_bits)], 1U);
    }
  }
  if (__syncthreads_or(descends ? 1 : 0) != 0 && threadIdx.x == 0) args.state->is_unsorted = 1;

  for (int pass = 0; pass < args.passes; ++pass) {
    const u32 own = counts[pass][threadIdx.x];
    if (own != 0) atomicAdd(&args.state->digit_counts[pass][threadIdx.x], own);
  }
}

}  // namespace strew::kernels
