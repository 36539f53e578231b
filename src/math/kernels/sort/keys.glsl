// Keys come from an element's bits, so they need no float64, and subnormals keep their order.
#include "backend/vulkan/kernels/common/element.glsl"

const uint kSize = SIZE_OF(kType);

uint64_t key_of(uvec4 element) {
  const uint64_t bits = kType == kBool ? uint64_t(element.x != 0) : uint64_of(element);
  const uint64_t sign = 1ul << 8 * kSize - 1;
  if (kType <= kUInt8) return bits;
  if (is_integral(kType)) return bits ^ sign;
  const uint64_t infinity = kType == kFloat16    ? 0x7c00ul
                            : kType == kBFloat16 ? 0x7f80ul
                            : kType == kFloat32  ? uint64_t(kInfinity)
                                                 : 0x7fful << 52;
  const uint64_t size = min(bits & sign - 1, infinity + 1);
  return bits > sign && size <= infinity ? sign - size : sign + size;
}

/// The key that ascends as the sort does. It has as many bits as the element.
uint64_t sort_key_of(uvec4 element, bool descends) {
  return key_of(element) ^ (descends ? ~0ul >> 64 - 8 * kSize : 0ul);
}
