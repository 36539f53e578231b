#version 460
// norm_lists: a norm of each workgroup's share of many dense runs.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "math/kernels/functions/complex.glsl"
#include "math/kernels/elementwise/runs.glsl"

shared Number totals[kWorkgroupSize / kSubgroup];

Number merged(Number a, Number b) {
  if (kFold != kGreatestMagnitude) return a + b;
  return a > b || isnan(a) ? a : b;
}

void main() {
  find_run();
  Number total = 0;
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    const uvec4 pack = load_pack(0, u);
    UNROLLED for (uint e = 0; e < kCount; ++e) {
      const Number x = number_of(kType, element(pack, SIZE_OF(kType), e));
      if (has(part_of_run(u), e)) total = merged(total, kFold == kNorm2 ? x * x : abs(x));
    }
  }
  UNROLLED for (uint apart = 1; apart < kSubgroup; apart *= 2) {
    total = merged(total, subgroupShuffleXor(total, apart));
  }
  if (gl_SubgroupInvocationID == 0) totals[gl_SubgroupID] = total;
  barrier();
  if (thread() != 0) return;
  for (uint s = 1; s < totals.length(); ++s) total = merged(total, totals[s]);
  store(args.table.runs[run].data[1] + int64_t(run_workgroup) * kNumberSize, kNumberSize,
        pack_of(kFold == kNorm2 ? square_root(total) : total));
}
