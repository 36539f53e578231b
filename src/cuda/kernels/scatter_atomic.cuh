#pragma once

#include "cuda/kernels/atomics.cuh"
#include "cuda/kernels/bad_index.cuh"
#include "cuda/kernels/warp.cuh"

namespace strew::kernels {

/// A block's private totals for the first destination to reach each slot. Popular ones get there
/// first, and then cost the block few global atomics however often they come.
template <typename Op, typename T, int kCount, typename Offset>
class HotSlots {
 public:
  /// `Set` has none: a store needs no reply, and never has to be repeated.
  explicit HotSlots(int slots_log2)
      : slots_log2_(slots_log2),
        totals_(dynamic_shared_memory<T>()),
        tags_(reinterpret_cast<Tag*>(totals_ + (kCount << slots_log2))) {
    if constexpr (kSame<Op, Set>) return;
    for (u32 slot = threadIdx.x; slot >> slots_log2 == 0; slot += kThreads) {
      tags_[slot] = kFree;
      for (int i = 0; i < kCount; ++i) total(slot, i) = Op::template identity<T>();
    }
    __syncthreads();
  }

  /// Looks up one destination for each `valid` lane of the warp. The slots cost instructions, so a
  /// warp uses them only while one of its last few samples was there.
  void sample(Offset offset, bool valid) {
    constexpr int kPatience = 16;
    const bool found = valid && was_there(offset);
    patience_ = __any_sync(kWholeWarp, found) ? kPatience : patience_ - 1;
  }
  bool is_busy() const { return patience_ > 0; }

  /// Returns whether it took the values.
  bool absorb(Offset offset, const Numbers<T, kCount>& values) const {
    if (!was_there(offset)) return false;
    const u32 slot = slot_of(offset);
#pragma unroll
    for (int i = 0; i < kCount; ++i) reduce_shared<Op>(&total(slot, i), values[i]);
    return true;
  }

  void flush(T* table) const {
    __syncthreads();
    for (u32 slot = threadIdx.x; slot >> slots_log2_ == 0; slot += kThreads) {
      const auto totals = Numbers<T, kCount>::of([&](int i) { return total(slot, i); });
      bool touched = false;
#pragma unroll
      for (int i = 0; i < kCount; ++i) touched |= !is_identity<Op>(totals[i]);
      if (touched) reduce_global<Op>(table + static_cast<Offset>(tags_[slot]), totals);
    }
  }

 private:
  using Tag = Word<sizeof(Offset)>;
  static constexpr Tag kFree = Tag{1} << (8 * sizeof(Tag) - 1);

  /// Neighbours stay neighbours, and a table that fits has no collisions.
  u32 slot_of(Tag tag) const {
    const auto pack = static_cast<u32>(tag / kCount);
    return (pack + (pack >> slots_log2_) * 0x9e3779b9U) & ((1U << slots_log2_) - 1);
  }

  /// Claims the slot for next time, if it is free.
  bool was_there(Tag tag) const {
    Tag* const owner = tags_ + slot_of(tag);
    const Tag seen = load_fresh(owner);
    return (seen == kFree ? atomicCAS(owner, kFree, tag) : seen) == tag;
  }

  T& total(u32 slot, int i) const { return totals_[(i << slots_log2_) + slot]; }

  int slots_log2_;
  T* totals_;
  Tag* tags_;
  int patience_ = 0;
};

// scatter_atomic: the scatter that takes any layout, with no scratch and in one launch.
//
// Work:      a step is kCount neighbouring values with one index, converted to T and reduced into
//            the table by one atomic operation. `Set` stores words instead. Values for one
//            destination are first combined in a thread, in a warp, and in a block's hot slots.
// Requires:  T is a wide type, or anything for `Set`. Packs above 1 are aligned on both sides.
//            Shared memory for the slots.
// Result:    depends on the order of arrival, unless the reduction commutes exactly.
// Compiled:  per reducer, types, kCount, kConstant and class of walk.
// Otherwise: bincount_shared for a sum into few bins, and a sort for many wide rows.
template <typename Op, typename T, typename Value, typename Index, int kCount, bool kConstant,
          typename Walk>
__global__ void __launch_bounds__(kThreads)
    scatter_atomic(const ScatterArgs args, const __grid_constant__ Walk walk) {
  using Offset = typename Walk::Offset;
  constexpr int kUnroll = unroll_for(sizeof(Value) * kCount);
  T* const table = operand<T>(walk, kTable);
  const Value* const source = operand<Value>(walk, kValues);
  const auto count = static_cast<Offset>(walk.count);
  IndexGuard<Index, Walk> guard(args.table, walk);
  HotSlots<Op, T, kCount, Offset> slots(args.slots_log2);
  // No offset is this low, and each lane has its own.
  const auto nowhere = static_cast<Offset>((u64{1} << (8 * sizeof(Offset) - 1)) + threadIdx.x);

  Offset first = static_cast<Offset>(blockIdx.x) * args.rounds * (kThreads * kUnroll) + threadIdx.x;
  for (int round = 0; round < args.rounds; ++round, first += kThreads * kUnroll) {
    // Steps past the end read the last one again, which is cheaper than a branch.
    Place<Offset> at[kUnroll];
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) at[u] = {min(first + u * kThreads, count - 1), {}};
    locate(walk, at);
    i64 index[kUnroll];
    Pack<Value, kCount> pack[kUnroll];
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      index[u] = guard.read(at[u]);
      pack[u] = read_values<kCount>(args.values, kConstant, source + at[u][kValues]);
    }

    Offset offset[kUnroll];
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      guard.admits(index[u], at[u].step);
      const auto row = static_cast<Word<sizeof(Offset)>>(index[u] - args.window.start);
      const bool counts = first + u * kThreads < count && args.window.holds(index[u]);
      offset[u] = counts ? at[u].offset[kTable] + row * args.table.stride : nowhere;
    }

    Numbers<T, kCount> values;
#pragma unroll
    for (int u = 0; u < kUnroll; ++u) {
      const auto own = prepared<Op, T>(args.values, pack[u]);
      const bool joins = u > 0 && offset[u - 1] == offset[u];
      values = Numbers<T, kCount>::of(
          [&](int i) { return joins ? Op::apply(values[i], own[i]) : own[i]; });
      Offset to = u + 1 < kUnroll && offset[u + 1] == offset[u] ? nowhere : offset[u];
      auto merged = values;
      if constexpr (!kSame<Op, Set>) {
        if (args.may_crowd && !merge_crowds<Op>(to, merged, round * kUnroll + u)) to = nowhere;
        if (u == 0) slots.sample(offset[0], offset[0] != nowhere);
        if (slots.is_busy() && to != nowhere && slots.absorb(to, merged)) continue;
      }
      if (to != nowhere) reduce_global<Op>(table + to, merged);
    }
  }
  if constexpr (!kSame<Op, Set>) slots.flush(table);
  guard.report();
}

}  // namespace strew::kernels
