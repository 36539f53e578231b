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

/// For a factor of a product. It is quicker for bfloat16, whose ties it rounds away from zero.
uint narrow_factors(vec2 x) {
  if (kType != kBFloat16) return narrow_pair(kType, x);
  const vec2 powers = uintBitsToFloat(floatBitsToUint(x) & (kSign | kInfinity));
  const uvec2 bits = floatBitsToUint(fma(powers, vec2(1.0 / 256), x));
  return bits.x >> 16 | bits.y & 0xffff0000u;
}

uvec4 pack_floats(uint dtype, vec4 x) {
  if (dtype == kFloat32) return floatBitsToUint(x);
  return uvec4(narrow_pair(dtype, x.xy), narrow_pair(dtype, x.zw), 0, 0);
}

/// Keeps the first `count` elements.
uvec4 trimmed(uvec4 pack, int count) {
  const ivec4 bits = clamp(count * int(8 * SIZE_OF(kType)) - ivec4(0, 32, 64, 96), 0, 32);
  return pack & mix((uvec4(1) << (bits & 31)) - 1, uvec4(~0u), equal(bits, ivec4(32)));
}

#endif
