#version 460
// search: a binary search for each value, in its row of sorted elements.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/walk.glsl"
#include "math/kernels/sort/keys.glsl"

void main() {
  if (own_step(0, 1) >= walk.count) return;
  const i64vec4 at = locate(own_step(0, 1));
  const uvec2 key = key_of(load(at[kInput], kSize));
  uint low = 0;
  uint high = args.extent;
  while (low < high) {
    const uint middle = low + (high - low) / 2;
    const uvec2 other = key_of(load(at[kSortedRow] + narrowed(middle * args.pitch), kSize));
    const bool is_before = args.counts_equals ? !is_less(key, other) : is_less(other, key);
    low = is_before ? middle + 1 : low;
    high = is_before ? high : middle;
  }
  store(at[kOut], SIZE_OF(kOutType), pack_of(low));
}
