#pragma once

#include "backend/cuda/kernels/groups/tile_sort.cuh"

namespace strew::kernels {

// group_tiles: a whole sort in one launch, for lanes whose entries fit in a tile.
//
// Work:      a block reads as many lanes as fit, and makes every pass on chip.
// Requires:  a walk that takes one lane after another.
// Compiled:  per `KeyConstants` and class of walk.
// Otherwise: group_read, and group_sort for each pass.
template <typename Index, int kCarriedBytes, bool kLabels, typename Walk>
__global__ void __launch_bounds__(kThreads)
    group_tiles(const GroupTilesArgs args, const __grid_constant__ Walk walk) {
  __shared__ TileSort tile;
  const u32 first_lane = blockIdx.x * args.lanes_per_tile;
  const u32 first = first_lane * args.entries;
  const u32 end = min(first + args.lanes_per_tile * args.entries, static_cast<u32>(walk.count));

  // A short list is spread over all the warps, which then have fewer members to rank in turn.
  const auto held = static_cast<int>((end - first + kThreads - 1) / kThreads);
  const auto step_of = [&](int i) { return i < held ? first + held_place(i, held) : end; };

  KeyReader<Index, kCarriedBytes, kLabels, Walk> reader(args.keys, walk);
  HeldMembers members;
  reader.read(members, end, first_lane, step_of);
  reader.report();

  for (int pass = 0; pass < args.passes; ++pass) {
    tile.sort(members, held, pass, args.digit_bits, [](u32 /*count*/) {});
#pragma unroll
    for (int i = 0; i < kMembersPerThread; ++i) {
      if (i < held) members[i] = tile[held_place(i, held)];
    }
  }
#pragma unroll
  for (int i = 0; i < kMembersPerThread; ++i) {
    if (step_of(i) < end) args.members[step_of(i)] = members[i];
  }
}

}  // namespace strew::kernels
