#pragma once

#include "backend/cuda/kernels/groups/tile_sort.cuh"

namespace strew::kernels {

/// What each tile tells later ones about one digit: first its own count, and then where the digit's
/// next member goes. A flag and its number share a word, so no fence is needed.
class Statuses {
 public:
  Statuses(u32* statuses, int digit_bits, int tile)
      : statuses_(statuses + threadIdx.x), digit_bits_(digit_bits), tile_(tile) {}

  void tell_count(u32 count) const { at(tile_) = kIsCount | count; }
  void tell_end(u32 end) const { at(tile_) = kIsEnd | end; }

  /// Where this tile's first member with the digit goes. The first tile tells only its end.
  u32 look_back() const {
    constexpr int kAtOnce = 8;
    u32 start = 0;
    for (int tile = tile_ - 1;; tile -= kAtOnce) {
      u32 status[kAtOnce];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) status[i] = at(max(tile - i, 0));
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        while (status[i] == 0) status[i] = at(tile - i);
        start += status[i] & (kIsCount - 1);
        if (status[i] >= kIsEnd) return start;
      }
    }
  }

 private:
  static constexpr u32 kIsCount = 1U << 30;
  static constexpr u32 kIsEnd = 1U << 31;

  volatile u32& at(int tile) const { return statuses_[tile << digit_bits_]; }

  u32* statuses_;
  int digit_bits_;
  int tile_;
};

// group_sort: one pass of a stable radix sort, which reads and writes each member once.
//
// Work:      a block sorts a tile on chip, learns from the tiles before it where each digit's run
//            goes, and writes the runs. This is Adinets and Merrill's Onesweep. Tiles are handed
//            out as blocks start, so a block only ever waits for one that is running.
// Requires:  the state that group_read left, and fewer than 2^30 members.
// Result:    nothing is done to members that were in order, but for a copy if one is asked for.
// Compiled:  once.
__global__ void __launch_bounds__(kThreads, 3) group_sort(const GroupSortArgs args) {
  __shared__ TileSort tile;
  __shared__ u32 number;
  __shared__ u32 shifts[kRadix];
  const bool in_order = args.state->is_unsorted == 0;
  if (in_order && !args.copies) return;
  // NOLINTNEXTLINE(clang-diagnostic-sometimes-uninitialized): one thread sets it for all.
  if (threadIdx.x == 0) number = atomicAdd(&args.state->tiles_started[args.pass], 1U);
  __syncthreads();

  const u32 first = number * kTile;
  const u32 count = args.count - first;
  HeldMembers members;
#pragma unroll
  for (int i = 0; i < kMembersPerThread; ++i) {
    members[i] = {kNoKey, 0};
    if (held_place(i) < count) members[i] = load_streaming(args.from + first + held_place(i));
  }
  if (in_order) {
#pragma unroll
    for (int i = 0; i < kMembersPerThread; ++i) {
      if (held_place(i) < count) args.to[first + held_place(i)] = members[i];
    }
    return;
  }

  const bool has_digit = threadIdx.x >> args.digit_bits == 0;
  const Statuses statuses(args.statuses, args.digit_bits, static_cast<int>(number));
  const TileSort::Run run =
      tile.sort(members, kMembersPerThread, args.pass, args.digit_bits, [&](u32 own) {
        if (has_digit && number > 0) statuses.tell_count(own);
      });
  u32 start = 0;
  if (number == 0) start = tile.sum_before(args.state->digit_counts[args.pass][threadIdx.x]);
  if (has_digit) {
    if (number > 0) start = statuses.look_back();
    statuses.tell_end(start + run.count);
    shifts[threadIdx.x] = start - run.start;
  }
  __syncthreads();

#pragma unroll
  for (int i = 0; i < kMembersPerThread; ++i) {
    const u32 place = i * kThreads + threadIdx.x;
    const Member member = tile[place];
    const u32 digit = digit_of(member.group, args.pass, args.digit_bits);
    if (place < count) args.to[shifts[digit] + place] = member;
  }
}

}  // namespace strew::kernels
