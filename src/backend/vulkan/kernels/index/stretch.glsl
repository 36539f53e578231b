// A workgroup's stretch of a mask, which it takes in rounds.
#include "backend/vulkan/kernels/common/pack.glsl"
#include "backend/vulkan/kernels/common/walk.glsl"
#include "backend/vulkan/kernels/groups/scan.glsl"

uint stretch_begin(Stretches stretches) { return workgroup() * uint(stretches.steps); }
uint stretch_end(Stretches stretches) {
  return min(stretch_begin(stretches) + uint(stretches.steps), walk.count);
}

/// Each byte's top bit is set unless it is zero, and the product collects those four.
uvec4 nonzero_bytes(uvec4 words) {
  return (((words & 0x7f7f7f7fu) + 0x7f7f7f7fu | words) & 0x80808080u) * 0x00204081u >> 28;
}

/// A bit for each of this thread's steps in the round that starts at `first`.
uint truths_from(Stretches stretches, uint first) {
  first += thread() * kTruthsEach;
  const uint end = stretch_end(stretches);
  if (stretches.in_words && first + kTruthsEach <= end) {
    const uvec4 bits = nonzero_bytes(load(walk.first[kMask] + first, 16));
    return bits.x | bits.y << 4 | bits.z << 8 | bits.w << 12;
  }
  uint bits = 0;
  for (uint i = 0; i < kTruthsEach && first + i < end; ++i) {
    bits |= load(locate(first + i)[kMask], 1).x != 0 ? 1u << i : 0;
  }
  return bits;
}
