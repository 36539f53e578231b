#pragma once

#include "backend/cuda/kernels/common/bad_index.cuh"
#include "backend/cuda/kernels/common/warp.cuh"
#include "backend/gpu/kernels/groups.h"

namespace strew::kernels {

// scan_lengths: turns lengths into offsets.
//
// Work:      a block to a stretch, in two launches: the first finds each stretch's sum, and the
//            second adds up the earlier ones and writes. A thread takes neighbouring lengths.
// Result:    a negative length counts as 0.
// Compiled:  per Index and kWrites.
template <typename Index, bool kWrites>
__global__ void __launch_bounds__(kThreads) scan_lengths(const __grid_constant__ ScanArgs args) {
  __shared__ BlockSums<i64> sums;
  i64 earlier = 0;
  for (u32 s = threadIdx.x; kWrites && s < blockIdx.x; s += kThreads) earlier += args.sums[s];
  earlier = sums.scan(earlier).total;

  const i64 end = min((blockIdx.x + 1) * args.stretch, args.count);
  for (i64 round = blockIdx.x * args.stretch; round < end; round += i64{kThreads} * kLengthsEach) {
    const i64 first = round + i64{threadIdx.x} * kLengthsEach;
    i64 through[kLengthsEach];
    i64 own = 0;
#pragma unroll
    for (int u = 0; u < kLengthsEach; ++u) {
      const i64 i = first + u;
      const i64 length = i < end ? static_cast<const Index*>(args.lengths)[i * args.stride] : 0;
      if (kWrites && length < 0) report_bad_index(args.table, length, i);
      through[u] = own += min(max(length, i64{0}), i64{kLongestLength});
    }
    const auto [before, total] = sums.scan(own);
#pragma unroll
    for (int u = 0; u < kLengthsEach; ++u) {
      if (!kWrites || first + u >= end) continue;
      args.offsets[first + u + 1] = earlier + before + through[u];
    }
    earlier += total;
  }

  if (threadIdx.x != 0) return;
  if (!kWrites) args.sums[blockIdx.x] = earlier;
  if (!kWrites || end < args.count) return;
  args.offsets[0] = 0;
  if (args.has_total && earlier != args.table.bound) report_bad_index(args.table, earlier, end);
}

}  // namespace strew::kernels
