// Keys come from an element's bits, so they need no float64, and subnormals keep their order.
#include "backend/vulkan/kernels/common/element.glsl"

const uint kSize = SIZE_OF(kType);

uint infinity_bits() {
  return kType == kFloat16 ? 0x7c00 : (kType == kBFloat16 ? 0x7f80 : kInfinity);
}

/// Its low word and, for an element of 8 bytes, its high one.
uvec2 key_of(uvec4 element) {
  if (kType == kInt64) return element.xy ^ uvec2(0, kSign);
  if (kType == kFloat64) {
    const uint64_t sign = 1ul << 63;
    const uint64_t size = min(uint64_of(element) & ~sign, (0x7fful << 52) + 1);
    return unpackUint2x32(element.y >= kSign && size <= 0x7fful << 52 ? sign - size : sign + size);
  }
  const uint sign = 1u << (8 * kSize - 1) % 32;
  if (kType <= kUInt8) return uvec2(kType == kBool ? min(element.x, 1) : element.x, 0);
  if (is_integral(kType)) return uvec2(element.x ^ sign, 0);
  const uint size = min(element.x & sign - 1, infinity_bits() + 1);
  return uvec2(element.x > sign && size <= infinity_bits() ? sign - size : sign + size, 0);
}

bool is_less(uvec2 a, uvec2 b) {
  return kSize == 8 ? packUint2x32(a) < packUint2x32(b) : a.x < b.x;
}

/// What turns a key into one that ascends as the sort does. That has as many bits as the element.
uvec2 flips(bool descends) { return descends ? unpackUint2x32(~0ul >> 64 - 8 * kSize) : uvec2(0); }

/// The element of up to 4 bytes that has the key, unless several have.
bool element_of(uint key, out uint element) {
  const uint sign = 1u << (8 * kSize - 1) % 32;
  element =
      kType <= kUInt8 ? key : (is_integral(kType) || key > sign ? key ^ sign : 2 * sign - key);
  return is_integral(kType) || (key != sign && key <= sign + infinity_bits());
}
