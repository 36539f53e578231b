// A workgroup's stretch of a mask, which it takes in rounds.
#include "backend/vulkan/kernels/common/pack.glsl"
#include "backend/vulkan/kernels/common/walk.glsl"
#include "backend/vulkan/kernels/groups/scan.glsl"

const uint kRound = kUnroll * kWorkgroupSize;

uint stretch_begin(Stretches stretches) { return workgroup() * uint(stretches.steps); }
uint stretch_end(Stretches stretches) {
  return min(stretch_begin(stretches) + uint(stretches.steps), walk.count);
}

/// Reads this thread's step `u` of the round that starts at `first`. Steps lie in the order of
/// (subgroup, u, thread), and those from `end` on are false.
bool is_true(uint first, uint u, uint end, out int64_t element) {
  const uint step = first + (gl_SubgroupID * kUnroll + u) * kSubgroup + gl_SubgroupInvocationID;
  const i64vec4 at = locate(min(step, end - 1));
  element = at[kMasked];
  return load(at[kMask], 1).x != 0 && step < end;
}
