#pragma once

#include "backend/cuda/kernels/common/warp.cuh"
#include "backend/cuda/kernels/index/atomics.cuh"

namespace strew::kernels {

/// A block's private totals, in shared memory, for the first destination to reach each slot.
/// Popular ones get there first, and then cost the block few global atomics however often they
/// come. `Set` keeps no totals: it drops a value whose destination another thread has stored to.
template <typename Op, typename T, int kCount, typename Offset>
class HotSlots {
 public:
  explicit HotSlots(int slots_log2)
      : slots_log2_(slots_log2),
        totals_(dynamic_shared_memory<T>()),
        tags_(reinterpret_cast<Tag*>(totals_ + (kTotalsInSlot << slots_log2))) {
    for (u32 slot = threadIdx.x; slot >> slots_log2 == 0; slot += kThreads) {
      tags_[slot] = kFree;
      for (int i = 0; i < kTotalsInSlot; ++i) total(slot, i) = Op::template identity<T>();
    }
    __syncthreads();
  }

  /// Returns whether it took the values. If the slot was free, it is theirs from now on.
  /// `takes_ties` is whether to take values that just missed being the first.
  bool absorb(Offset offset, const Numbers<T, kCount>& values, bool takes_ties) const {
    // Neighbours stay neighbours, and a table that fits has no collisions.
    const Tag tag = offset;
    const auto pack = static_cast<u32>(tag / kCount);
    const u32 slot = (pack + (pack >> slots_log2_) * 0x9e3779b9U) & ((1U << slots_log2_) - 1);
    Tag owner = load_fresh(tags_ + slot);
    if (owner == kFree) {
      const Tag first = atomicCAS(tags_ + slot, kFree, tag);
      if (takes_ties) owner = first;
    }
    if (owner != tag) return false;
    if constexpr (kTotalsInSlot > 0) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) reduce_shared<Op>(&total(slot, i), values[i]);
    }
    return true;
  }

  void flush(T* table) const {
    if constexpr (kTotalsInSlot > 0) {
      __syncthreads();
      for (u32 slot = threadIdx.x; slot >> slots_log2_ == 0; slot += kThreads) {
        const auto totals = Numbers<T, kCount>::of([&](int i) { return total(slot, i); });
        bool touched = false;
#pragma unroll
        for (int i = 0; i < kCount; ++i) touched |= !is_identity<Op>(totals[i]);
        if (touched) reduce_global<Op>(table + static_cast<Offset>(tags_[slot]), totals);
      }
    }
  }

 private:
  using Tag = Word<sizeof(Offset)>;
  static constexpr Tag kFree = Tag{1} << (8 * sizeof(Tag) - 1);
  static constexpr int kTotalsInSlot = kSame<Op, Set> ? 0 : kCount;

  T& total(u32 slot, int i) const { return totals_[(i << slots_log2_) + slot]; }

  int slots_log2_;
  T* totals_;
  Tag* tags_;
};

}  // namespace strew::kernels
