#version 460
// fill_rows: any fill, in words of up to 16 bytes where the rows are dense.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/element.glsl"
#include "backend/vulkan/kernels/copy/slots.glsl"

const uint kSize = SIZE_OF(kType);

void main() {
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    const uint step = own_step(u, kUnroll);
    const Slot slot = slot_at(locate(step), kSize, kCount, kRagged, int(args.row.extent));
    if (step < walk.count)
      store_part(slot.address, kSize, kCount, pack_of(args.pattern), slot.part);
  }
}
