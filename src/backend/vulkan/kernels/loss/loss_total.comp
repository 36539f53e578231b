#version 460
// loss_total: adds up the workgroups' sums of loss_terms, and writes the loss and the total weight.
//
// Work:      one workgroup.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/loss/sums.glsl"

void main() {
  summaries[0] = summaries[1] = kNothing;
  ROLLED for (uint first = 0; first < uint(args.blocks); first += kWorkgroupSize) {
    if (first + thread() >= uint(args.blocks)) continue;
    UNROLLED for (uint l = 0; l < kLines; ++l) {
      summaries[l].total += number_of(kWide, load(place_of(first + thread(), l), kNumberSize));
    }
  }
  merge_in_team();
  if (thread() == 0) write_total();
}
