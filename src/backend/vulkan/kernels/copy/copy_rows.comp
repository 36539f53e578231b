#version 460
// copy_rows: any copy, in words of up to 16 bytes where the destination's rows are dense.
//
// Work:      a thread loads the sources of several slots, and then converts and stores them. A
//            source at another alignment comes as two aligned words, which are shifted into place.
// Otherwise: copy_tiles.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/element.glsl"
#include "backend/vulkan/kernels/copy/slots.glsl"

void main() {
  Slot slots[kUnroll];
  int64_t sources[kUnroll];
  Words words[kUnroll];
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    const uint step = own_step(u, kUnroll);
    const i64vec4 at = locate(step);
    slots[u] = slot_at(at, SIZE_OF(kTo), kCount, kRagged, int(args.row.extent));
    const int64_t stride = (kAccess == kStrided ? args.src_stride : 1l) * int(SIZE_OF(kFrom));
    sources[u] = at[kSrc] - narrowed(slots[u].lead * stride);
    if (step < walk.count && slots[u].part.end > 0) {
      words[u] = load_words(sources[u], SIZE_OF(kFrom), kCount, kAccess, stride, slots[u].part);
    }
  }
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    const uvec4 read = pack_in(words[u], sources[u], kCount * SIZE_OF(kFrom), kAccess);
    const uvec4 pack = convert_pack(kTo, kFrom, kCount, read, args.conjugate);
    if (own_step(u, kUnroll) < walk.count) {
      store_part(slots[u].address, SIZE_OF(kTo), kCount, pack, slots[u].part);
    }
  }
}
