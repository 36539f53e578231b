#version 460
// scatter_zeros: turns -0.0 into +0.0 in a float32 table wherever a value without a sign goes.
//
// Work:      none, unless bincount_round has left a -0.0 in doubt.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/lenient.glsl"
#include "backend/vulkan/kernels/common/number.glsl"
#include "backend/vulkan/kernels/common/walk.glsl"

void main() {
  if (load(args.in_doubt, 4).x == 0) return;
  ROLLED for (uint u = 0; u < args.steps && own_step(u, args.steps) < walk.count; ++u) {
    const i64vec4 at = locate(own_step(u, args.steps));
    const int64_t index = wrapped(args.table, load_integer(at[kIndex], kIndexType));
    const uint value = widened(kValueType, load(at[kValues], SIZE_OF(kValueType))).x;
    if (!is_below(index, args.table.bound) || int(value) < 0) continue;
    const int64_t cell = at[kTable] + 4 * index * args.table.stride;
    if (load(cell, 4).x == kSign) store(cell, 4, pack_of(0u));
  }
}
