#version 460
// mask_count: counts the true elements in each stretch of a mask.
//
// Work:      a workgroup to a stretch.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/index/stretch.glsl"

void main() {
  const uint end = stretch_end(args);
  uint count = 0;
  ROLLED for (uint first = stretch_begin(args); first < end; first += kMaskRound) {
    count += bitCount(truths_from(args, first));
  }
  uint total;
  sum_before(count, total);
  if (thread() == 0) store(args.counts + 8 * workgroup(), 8, pack_of(total));
}
