#pragma once

#include "backend/cuda/kernels/index/exact_sum.cuh"
#include "backend/cuda/kernels/index/tally.cuh"

namespace strew::kernels {

// bincount_exact: sums a list of floats into few bins with no rounding, and so in no order.
//
// Work:      as bincount_shared, but a bin is a fixed-point number that spans float32's range.
// Requires:  shared memory for every copy, and fewer than 2^31 entries for each block. Operand
//            kTable is `kExactWords` zeroed int64 for each bin.
// Result:    what bincount_round takes.
// Compiled:  per Weight, Index and kCount.
// Otherwise: a sort.
template <typename Weight, typename Index, int kCount>
__global__ void __launch_bounds__(kMostThreads)
    bincount_exact(const BincountArgs args, const __grid_constant__ List list) {
  u32* const words = dynamic_shared_memory<u32>();
  const u32 count = static_cast<u32>(args.table.bound) * kExactWords;
  const u32 copies = 1U << args.copies_log2;
  const auto is_limb = [](u32 word) { return word % kExactWords < kLimbs; };

  for (u32 i = threadIdx.x; i < count * copies; i += kMostThreads) {
    words[i] = is_limb(i >> args.copies_log2) ? kLimbBias : 0;
  }
  __syncthreads();

  u32* const own = words + (threadIdx.x & (copies - 1));
  tally_weights<Weight, Index, kCount>(args.table, list, [&](int bin, Weight weight) {
    if (bin >= 0) add_exactly(own + bin * kExactWords * copies, copies, convert<float>(weight));
    __syncwarp();  // Lanes whose carries end early would otherwise run ahead for good.
  });
  __syncthreads();

  for (u32 word = threadIdx.x; word < count; word += kMostThreads) {
    u64 total = 0;
    for (u32 c = 0; c < copies; ++c) {
      const u64 copy = words[word * copies + ((word + c) & (copies - 1))];
      total = is_limb(word) ? total + copy - kLimbBias : total | copy;
    }
    u64* const target = operand<u64>(list, kTable) + word;
    if (total != 0) is_limb(word) ? atomicAdd(target, total) : atomicOr(target, total);
  }
}

}  // namespace strew::kernels
