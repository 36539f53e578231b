#version 460
// group_scan: turns a digit's count in each stretch into its count in all the earlier ones.
//
// Work:      a workgroup to a digit, and a run of stretches to a thread.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/groups/scan.glsl"

// It reads counts, and no digits.
const uint kDigitBits = 0;
#include "backend/vulkan/kernels/groups/sort.glsl"

void main() {
  const uint digit = workgroup();
  const uint share = (args.stretches + kWorkgroupSize - 1) / kWorkgroupSize;
  const uint begin = thread() * share;
  const uint end = min(begin + share, args.stretches);
  uint own = 0;
  for (uint s = begin; s < end; ++s) own += load(count_address(digit, s), 4).x;

  uint total;
  uint before = sum_before(own, total);
  for (uint s = begin; s < end; ++s) {
    const uint count = load(count_address(digit, s), 4).x;
    store(count_address(digit, s), 4, pack_of(before));
    before += count;
  }
  if (thread() == 0) store(count_address(digit, args.stretches), 4, pack_of(total));
}
