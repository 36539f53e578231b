// Four floats in memory, and as float32.
#ifndef STREW_FLOATS
#define STREW_FLOATS

#include "backend/vulkan/kernels/common/element.glsl"

vec4 floats_of(uint dtype, uvec4 pack) {
  if (dtype == kFloat32) return uintBitsToFloat(pack);
  const uvec4 halves = uvec4(pack.x, pack.x >> 16, pack.y, pack.y >> 16);
  return uintBitsToFloat(uvec4(widen_float(dtype, halves.x), widen_float(dtype, halves.y),
                               widen_float(dtype, halves.z), widen_float(dtype, halves.w)));
}

uint narrow_pair(uint dtype, vec2 x) {
  // A device may cast to bfloat16 by truncating, as NVIDIA's do.
#if defined(STREW_FRAGMENTS) && !defined(STREW_BFLOAT16)
  return packFloat2x16(f16vec2(x));
#else
  return narrow_float(dtype, bits_of(x.x)) | narrow_float(dtype, bits_of(x.y)) << 16;
#endif
}

uvec4 pack_floats(uint dtype, vec4 x) {
  if (dtype == kFloat32) return floatBitsToUint(x);
  return uvec4(narrow_pair(dtype, x.xy), narrow_pair(dtype, x.zw), 0, 0);
}

#endif
