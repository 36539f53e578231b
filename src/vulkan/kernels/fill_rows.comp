#version 460
// fill_rows: any fill, in words of up to 16 bytes where the rows are dense.
#include "vulkan/kernels/prelude.glsl"
#include "vulkan/kernels/slots.glsl"

layout(constant_id = 4) const uint kSize = 4;
layout(constant_id = 5) const uint kCount = 4;
layout(constant_id = 6) const bool kRagged = false;
layout(constant_id = 7) const uint kUnroll = 4;
layout(constant_id = 8) const bool kPrefetches = false;
ARGUMENTS(FillArgs);

void main() {
  Slot slots[kUnroll];
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    const uint step = own_step(u, kUnroll);
    const i64vec4 at = locate(step);
    slots[u] = slot_at(at, kSize, kCount, kRagged, args.row);
    if (kPrefetches && step < walk.count) prefetch_ends(slots[u], int(at[kColumn]), kCount, args.row);
  }
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    if (own_step(u, kUnroll) >= walk.count) continue;
    store_part(slots[u].address, kSize, kCount, pack_of(args.pattern), slots[u].part);
  }
  if (kPrefetches) keep_prefetches(args.row);
}
