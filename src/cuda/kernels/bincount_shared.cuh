#pragma once

#include "cuda/kernels/atomics.cuh"
#include "cuda/kernels/bad_index.cuh"
#include "cuda/kernels/list.cuh"

namespace strew::kernels {

// bincount_shared: sums a list into bins that all fit in shared memory.
//
// Work:      each block sums privately, then adds the bins that it touched to the table, so a
//            popular value costs one global atomic for each block. Lanes use different copies of
//            the bins, as far as there are copies, and so neither wait for nor conflict with one
//            another.
// Requires:  shared memory for every copy. Weight is void for counts, whose private bins have 32
//            bits, so a block must see fewer than 2^32 entries.
// Result:    exact and repeatable for integers.
// Compiled:  per T, Weight, Index and kCount. The bins are a run-time argument.
// Otherwise: scatter_atomic.
template <typename T, typename Weight, typename Index, int kCount>
__global__ void __launch_bounds__(kMostThreads)
    bincount_shared(const BincountArgs args, const __grid_constant__ List list) {
  constexpr bool kUnweighted = kSame<Weight, void>;
  using Bin = Select<kUnweighted, u32, Select<kNativeFloat<T>, T, Word<sizeof(T)>>>;
  using Weights = Pack<Select<kUnweighted, u8, Weight>, kCount>;
  Bin* const bins = dynamic_shared_memory<Bin>();
  const auto bound = static_cast<u32>(args.table.bound);
  const u32 copies = 1U << args.copies_log2;

  for (u32 i = threadIdx.x; i < bound * copies; i += kMostThreads) bins[i] = Sum::identity<Bin>();
  __syncthreads();

  struct Entries {
    Pack<Index, kCount> index;
    Weights weights;
  };
  const auto fetch = [&](const ListSlot<kCount>& slot) {
    Entries entries{slot.template load<Index>(list, kIndex), {}};
    if constexpr (!kUnweighted) entries.weights = slot.template load<Weight>(list, kValues);
    return entries;
  };
  IndexGuard<Index, List> guard(args.table, list);
  Bin* const own = bins + (threadIdx.x & (copies - 1));
  stream_list<kCount, Index>(list, kIndex, fetch, [&](const auto& slot, const Entries& entries) {
    const auto tally = [&](int i) {
      atomicAdd(own + convert<u32>(entries.index[i]) * copies,
                kUnweighted ? Bin{1} : static_cast<Bin>(convert<T>(entries.weights[i])));
    };
    // One test for the whole slot leaves a count little but its atomic.
    if (slot.is_whole() && largest_unsigned(entries.index) < bound) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) tally(i);
      return;
    }
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (slot.holds(i) && guard.admits(convert<i64>(entries.index[i]), slot.first + i)) tally(i);
    }
  });
  guard.report();
  __syncthreads();

  for (u32 bin = threadIdx.x; bin < bound; bin += kMostThreads) {
    auto total = Sum::identity<Bin>();
    for (u32 c = 0; c < copies; ++c) total += bins[bin * copies + ((bin + c) & (copies - 1))];
    if (is_identity<Sum>(total)) continue;
    const auto sum = static_cast<T>(total);
    add(operand<T>(list, kTable) + bin * args.table.stride,
        kUnweighted ? Prod::apply(sum, static_cast<T>(args.constant)) : sum);
  }
}

}  // namespace strew::kernels
