#pragma once

#include "backend/cuda/kernels/groups/tile_sort.cuh"
#include "backend/cuda/kernels/index/declarations.h"

namespace strew::kernels {

/// The entries of a list whose destinations hash to this block's part, sorted in shared memory. The
/// whole block must call `collect` and `sort`, which end in barriers.
class OwnedEntries {
 public:
  /// A list of so many `entries` takes 8 bytes for each, and `counters` has kRadix for each warp.
  OwnedEntries(u32* list, int entries, u16* counters)
      : slots_(list),
        order_(reinterpret_cast<u16*>(list + entries)),
        spare_(order_ + entries),
        counters_(counters) {}

  /// Keeps them in the order of the list, of which each warp reads one stretch.
  template <typename Index, typename Walk>
  void collect(const EntryArgs& entries, const Line<Walk>& list) {
    constexpr int kAtOnce = kOwnedEach / 2;
    __shared__ int found[kMostThreads / kWarp];
    IndexGuard<Index, Line<Walk>> guard(entries.table, list);
    const int each = share_of(entries.count);
    u32 mine = 0;
    for (int first = 0; first < each; first += kAtOnce) {
      i64 index[kAtOnce];
#pragma unroll
      for (int u = 0; u < kAtOnce; ++u) {
        index[u] = guard.read(locate(list, min(held_place(first + u, each), entries.count - 1U)));
      }
#pragma unroll
      for (int u = 0; u < kAtOnce; ++u) {
        const auto entry = static_cast<int>(held_place(first + u, each));
        if (first + u >= each || entry >= entries.count || pads(entries.table, index[u])) continue;
        if (!guard.admits(index[u], entry)) continue;
        const auto slot = static_cast<u32>(index[u]);
        if (multiply_high(slot * 0x9e3779b1U, gridDim.y) != blockIdx.y) continue;
        slots_[entry] = slot;
        mine |= 1U << (first + u);
      }
    }
    if (blockIdx.y == 0) guard.report();

    const int in_warp = sum_in_warp(__popc(mine));
    if (lane_number() == 0) found[warp()] = in_warp;
    __syncthreads();
    const int of_warp = lane_number() < warps() ? found[lane_number()] : 0;
    count_ = sum_in_warp(of_warp);
    int place = sum_in_warp(lane_number() < warp() ? of_warp : 0);
    for (int i = 0; i < each; ++i) {
      const u32 votes = __ballot_sync(kWholeWarp, (mine >> i & 1) != 0);
      if ((mine >> i & 1) != 0)
        order_[place + __popc(votes & lanes_before())] = held_place(i, each);
      place += __popc(votes);
    }
    __syncthreads();
  }

  /// Stably, by destination.
  void sort(int key_bits) {
    if (count_ <= kFew) return sort_by_rank();
    for (int shift = 0; shift < key_bits; shift += kDigitBits) sort_by_digit(shift);
  }

  int count() const { return count_; }
  int position(int i) const { return order_[i]; }
  u32 slot(int i) const { return slots_[order_[i]]; }
  /// Whether member `j` exists, and is in the group of member `i`.
  bool together(int i, int j) const { return j >= 0 && j < count_ && slot(j) == slot(i); }

  /// The members of its group before it, and those from it on.
  int before(int i) const {
    return i - static_cast<int>(first_where(0, i, [&](u32 j) { return slot(j) == slot(i); }));
  }
  int from(int i) const {
    int reach = 1;
    while (together(i, i + reach)) reach *= 2;
    const auto is_past = [&](u32 j) { return !together(i, j); };
    return static_cast<int>(first_where(i + reach / 2 + 1, i + reach, is_past)) - i;
  }

  /// Room for a number for each entry, once they are sorted.
  u16* spare() const { return spare_; }

 private:
  /// So few are sooner ranked against one another.
  static constexpr int kFew = 128;

  static int warp() { return static_cast<int>(threadIdx.x / kWarp); }
  static int warps() { return static_cast<int>(blockDim.x / kWarp); }
  static int share_of(int count) { return static_cast<int>((count + blockDim.x - 1) / blockDim.x); }

  void swap_orders() {
    u16* const sorted = spare_;
    spare_ = order_;
    order_ = sorted;
    __syncthreads();
  }

  /// A warp ranks one member at a time.
  void sort_by_rank() {
    u32 others[kFew / kWarp];
#pragma unroll
    for (int u = 0; u < kFew / kWarp; ++u) {
      const int j = u * kWarp + lane_number();
      others[u] = j < count_ ? slot(j) : kNoKey;
    }
    for (int i = warp(); i < count_; i += warps()) {
      const u32 own = slot(i);
      int rank = 0;
#pragma unroll
      for (int u = 0; u < kFew / kWarp; ++u) {
        const bool precedes =
            others[u] < own || (others[u] == own && u * kWarp + lane_number() < i);
        rank += __popc(__ballot_sync(kWholeWarp, precedes));
      }
      if (lane_number() == 0) spare_[rank] = order_[i];
    }
    swap_orders();
  }

  /// Each warp counts the digits of a stretch, learns where each goes, and counts them again.
  void sort_by_digit(int shift) {
    __shared__ int sums[kRadix / kWarp];
    const int each = share_of(count_);
    const int busy_warps = (count_ + each * kWarp - 1) / (each * kWarp);
    u16* const own = counters_ + warp() * kRadix;
    const auto for_each_rank = [&](const auto& visit) {
      for (int i = 0; i < each && warp() < busy_warps; ++i) {
        const auto member = static_cast<int>(held_place(i, each));
        const u32 digit = member < count_ ? slot(member) >> shift & (kRadix - 1) : 0;
        const u32 rank = rank_in_warp(own, digit, __ballot_sync(kWholeWarp, member < count_));
        if (member < count_) visit(member, rank);
      }
    };
    for (int d = lane_number(); d < kRadix; d += kWarp) own[d] = 0;
    __syncwarp();
    for_each_rank([](int /*member*/, u32 /*rank*/) {});
    __syncthreads();

    const bool has_digit = threadIdx.x < kRadix;
    int total = 0;
    for (int w = 0; has_digit && w < busy_warps; ++w) total += counters_[w * kRadix + threadIdx.x];
    const int through = sum_through_lane(total);
    if (has_digit && lane_number() == kWarp - 1) sums[warp()] = through;
    __syncthreads();
    int start = through - total;
    for (int w = 0; has_digit && w < warp(); ++w) start += sums[w];
    for (int w = 0; has_digit && w < busy_warps; ++w) {
      u16& counter = counters_[w * kRadix + threadIdx.x];
      start += counter;
      counter = start - counter;
    }
    __syncthreads();
    for_each_rank([&](int member, u32 rank) { spare_[rank] = order_[member]; });
    swap_orders();
  }

  /// By position.
  u32* slots_;
  u16* order_;
  u16* spare_;
  u16* counters_;
  int count_ = 0;
};

}  // namespace strew::kernels
