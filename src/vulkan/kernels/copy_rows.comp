#version 460
// copy_rows: any copy, in words of up to 16 bytes where the destination's rows are dense.
//
// Work:      a thread loads the sources of several slots, and then converts and stores them. A
//            source at another alignment comes as two aligned words, which are shifted into place.
// Otherwise: copy_tiles.
#include "vulkan/kernels/prelude.glsl"
#include "vulkan/kernels/element.glsl"
#include "vulkan/kernels/slots.glsl"

layout(constant_id = 4) const uint kTo = kFloat32;
layout(constant_id = 5) const uint kFrom = kFloat32;
layout(constant_id = 6) const uint kCount = 4;
layout(constant_id = 7) const bool kRagged = false;
layout(constant_id = 8) const uint kAccess = kAligned;
layout(constant_id = 9) const uint kUnroll = 4;
ARGUMENTS(CopyRowsArgs);

void main() {
  Slot slots[kUnroll];
  uvec4 packs[kUnroll];
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    const uint step = own_step(u, kUnroll);
    const i64vec4 at = locate(step);
    slots[u] = slot_at(at, SIZE_OF(kTo), kCount, kRagged, args.extent);
    if (step < walk.count && slots[u].part.end > 0) {
      packs[u] = load_part(at[kSrc] - narrowed(slots[u].lead * args.src_stride), SIZE_OF(kFrom),
                           kCount, kAccess, args.src_stride, slots[u].part);
    }
  }
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    const uvec4 pack = convert_pack(kTo, kFrom, kCount, packs[u], args.conjugate);
    if (own_step(u, kUnroll) < walk.count) {
      store_part(slots[u].address, SIZE_OF(kTo), kCount, pack, slots[u].part);
    }
  }
}
