#version 460
// fill_rows: any fill, in words of up to 16 bytes where the rows are dense.
#include "vulkan/kernels/prelude.glsl"
#include "vulkan/kernels/slots.glsl"

layout(constant_id = 4) const uint kSize = 4;
layout(constant_id = 5) const uint kCount = 4;
layout(constant_id = 6) const bool kRagged = false;
layout(constant_id = 7) const uint kUnroll = 4;
ARGUMENTS(FillArgs);

void main() {
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    const uint step = own_step(u, kUnroll);
    const Slot slot = slot_at(locate(step), kSize, kCount, kRagged, args.row_length);
    if (step < walk.count)
      store_part(slot.address, kSize, kCount, pack_of(args.pattern), slot.part);
  }
}
