// Streaming a list of indices, with or without weights, into a block's private bins.
#pragma once

#include "backend/cuda/kernels/common/bad_index.cuh"
#include "backend/cuda/kernels/common/values.cuh"
#include "backend/cuda/kernels/common/warp.cuh"
#include "backend/cuda/kernels/index/list.cuh"

namespace strew::kernels {

/// Calls `count(bin)` for each valid index in this thread's share.
template <typename Index, int kCount, typename Count>
void tally_counts(const TableArgs& table, const List& list, const Count& count) {
  const auto bound = static_cast<u32>(table.bound);
  IndexGuard<Index, List> guard(table, list);
  const auto fetch = [&](const ListSlot<kCount>& slot) {
    return slot.template load<Index>(list, kIndex);
  };
  stream_list<kCount, Index>(list, kIndex, fetch, [&](const auto& slot, const auto& index) {
    // One test for the whole slot leaves a count little but its atomic.
    if (slot.is_whole() && largest_unsigned(index) < bound) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) count(convert<u32>(index[i]));
      return;
    }
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      auto bin = convert<i64>(index[i]);
      if (slot.holds(i) && guard.admits(bin, slot.first + i)) count(static_cast<u32>(bin));
    }
  });
  guard.report();
}

/// Calls `add(bin, weight)` for each entry, with the whole warp in step. Where there is no valid
/// entry, the bin is negative and differs from lane to lane.
template <typename Weight, typename Index, int kCount, typename Add>
void tally_weights(const TableArgs& table, const List& list, const Add& add) {
  struct Entries {
    Pack<Index, kCount> index;
    Pack<Weight, kCount> weights;
  };
  const auto bound = static_cast<u32>(table.bound);
  IndexGuard<Index, List> guard(table, list);
  const auto fetch = [&](const ListSlot<kCount>& slot) {
    return Entries{slot.template load<Index>(list, kIndex),
                   slot.template load<Weight>(list, kValues)};
  };
  stream_list<kCount, Index>(list, kIndex, fetch, [&](const auto& slot, const Entries& entries) {
    auto bins = Numbers<int, kCount>::of([&](int i) { return convert<int>(entries.index[i]); });
    if (!slot.is_whole() || largest_unsigned(entries.index) >= bound) {
      bins = Numbers<int, kCount>::of([&](int i) {
        auto index = convert<i64>(entries.index[i]);
        const bool valid = slot.holds(i) && guard.admits(index, slot.first + i);
        return valid ? static_cast<int>(index) : ~lane_number();
      });
    }
#pragma unroll
    for (int i = 0; i < kCount; ++i) add(bins[i], entries.weights[i]);
  });
  guard.report();
}

}  // namespace strew::kernels
