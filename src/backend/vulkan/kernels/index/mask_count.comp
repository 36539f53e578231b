#version 460
// mask_count: counts the true elements in each stretch of a mask.
//
// Work:      a workgroup to a stretch.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/index/stretch.glsl"

void main() {
  const uint end = stretch_end(args);
  uint count = 0;
  ROLLED for (uint first = stretch_begin(args); first < end; first += kRound) {
    int64_t element;
    UNROLLED for (uint u = 0; u < kUnroll; ++u) count += is_true(first, u, end, element) ? 1 : 0;
  }
  uint total;
  sum_before(count, total);
  if (thread() == 0) store(args.counts + 8 * workgroup(), 8, pack_of(total));
}
