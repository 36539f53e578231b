#version 460
// mask_fill: sets the elements where a mask is true.
//
// Work:      a thread loads several of the mask's bytes, and then stores. Where a row shares one,
//            a word is up to 16 bytes of it.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/element.glsl"
#include "backend/vulkan/kernels/common/walk.glsl"

const uint kSize = SIZE_OF(kType);

void main() {
  i64vec4 at[kUnroll];
  uint bytes[kUnroll];
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    at[u] = locate(min(own_step(u, kUnroll), walk.count - 1));
    bytes[u] = load(at[u][kMask], 1).x;
  }
  const uvec4 word = args.value != 0 ? load(args.value, kSize) : pack_of(args.pattern);
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    if (bytes[u] != 0 && own_step(u, kUnroll) < walk.count) store(at[u][kMasked], kSize, word);
  }
}
