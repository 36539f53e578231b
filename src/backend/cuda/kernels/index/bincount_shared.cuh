#pragma once

#include "backend/cuda/kernels/index/atomics.cuh"
#include "backend/cuda/kernels/index/tally.cuh"

namespace strew::kernels {

/// Adds a private bin to the table, if any entry changed it. Without weights it counts `constant`s.
template <bool kWeighted, typename T, typename Bin>
void add_bin(T* target, Bin total, i64 constant) {
  if (is_identity<Sum>(total)) return;
  const auto sum = static_cast<T>(total);
  reduce_global<Sum, T, 1>(target, {kWeighted ? sum : Prod::apply(sum, static_cast<T>(constant))});
}

// bincount_shared: sums a list into bins that all fit in shared memory.
//
// Work:      each block sums privately, then adds the bins that it touched to the table, so a
//            popular value costs one global atomic for each block. Lanes use different copies of
//            the bins, as far as there are copies, and so neither wait for nor conflict with one
//            another.
// Requires:  shared memory for every copy. Without weights the private bins have 32 bits, so a
//            block must see fewer than 2^32 entries.
// Result:    exact and repeatable for integers.
// Compiled:  per T, Weight, Index, kCount and kWeighted. The bins are a run-time argument.
// Otherwise: bincount_partition, scatter_atomic, or bincount_exact for a repeatable float32 sum.
template <typename T, typename Weight, typename Index, int kCount, bool kWeighted>
__global__ void __launch_bounds__(kMostThreads)
    bincount_shared(const BincountArgs args, const __grid_constant__ List list) {
  using Bin = Select<kWeighted, T, u32>;
  Bin* const bins = dynamic_shared_memory<Bin>();
  const auto bound = static_cast<u32>(args.table.bound);
  const u32 copies = 1U << args.copies_log2;

  for (u32 i = threadIdx.x; i < bound * copies; i += kMostThreads) bins[i] = Sum::identity<Bin>();
  __syncthreads();

  // Each warp starts at another copy, so that the first lanes, which add for their crowds, do not
  // all use the same one.
  Bin* const own = bins + ((threadIdx.x + threadIdx.x / kWarp) & (copies - 1));
  if constexpr (!kWeighted) {
    tally_counts<Index, kCount>(args.table, list,
                                [&](u32 bin) { atomicAdd(own + bin * copies, 1U); });
  } else {
    Crowds<Sum, int> crowds;
    tally_weights<Weight, Index, kCount>(args.table, list, [&](int bin, Weight weight) {
      Numbers<T, 1> sum{convert<T>(weight)};
      if (!crowds.merge(bin, sum) || bin < 0) return;
      reduce_shared<Sum>(own + bin * copies, sum[0]);
    });
  }
  __syncthreads();

  for (u32 bin = threadIdx.x; bin < bound; bin += kMostThreads) {
    auto total = Sum::identity<Bin>();
    for (u32 c = 0; c < copies; ++c) {
      total = Sum::apply(total, bins[bin * copies + ((bin + c) & (copies - 1))]);
    }
    add_bin<kWeighted>(operand<T>(list, kTable) + bin * args.table.stride, total, args.constant);
  }
}

}  // namespace strew::kernels
