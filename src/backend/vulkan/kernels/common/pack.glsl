// A pack is up to 16 bytes of elements in a uvec4, and an element is a pack of one. Unused bits are
// zero.
//
// The allocator pads all memory to whole words, so a word that holds one wanted byte may be read.
#ifndef STREW_PACK
#define STREW_PACK

layout(buffer_reference, std430, buffer_reference_align = 1) buffer Word8 { uint8_t bits; };
layout(buffer_reference, std430, buffer_reference_align = 2) buffer Word16 { uint16_t bits; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Word32 { uint bits; };
layout(buffer_reference, std430, buffer_reference_align = 8) buffer Word64 { uvec2 bits; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Word128 { uvec4 bits; };

uvec4 pack_of(uint bits) { return uvec4(bits, 0, 0, 0); }
uvec4 pack_of(int64_t n) { return uvec4(uint(n), uint(n >> 32), 0, 0); }
uvec4 pack_of(uint64_t n) { return uvec4(unpackUint2x32(n), 0, 0); }
uvec4 pack_of(Bits bits) { return uvec4(unpackUint2x32(bits.low), unpackUint2x32(bits.high)); }
uint64_t uint64_of(uvec4 pack) { return packUint2x32(pack.xy); }
int64_t int64_of(uvec4 pack) { return int64_t(uint64_of(pack)); }

/// An aligned word.
uvec4 load(int64_t address, uint bytes) {
  const uint64_t at = uint64_t(address);
  if (bytes == 16) return Word128(at).bits;
  if (bytes == 8) return uvec4(Word64(at).bits, 0, 0);
  if (bytes == 4) return pack_of(Word32(at).bits);
  return pack_of(bytes == 2 ? uint(Word16(at).bits) : uint(Word8(at).bits));
}

void store(int64_t address, uint bytes, uvec4 pack) {
  const uint64_t at = uint64_t(address);
  if (bytes == 16) Word128(at).bits = pack;
  if (bytes == 8) Word64(at).bits = pack.xy;
  if (bytes == 4) Word32(at).bits = pack.x;
  if (bytes == 2) Word16(at).bits = uint16_t(pack.x);
  if (bytes == 1) Word8(at).bits = uint8_t(pack.x);
}

uvec4 element(uvec4 pack, uint size, uint i) {
  if (size == 16) return pack;
  if (size == 8) return uvec4(i == 0 ? pack.xy : pack.zw, 0, 0);
  const uint word = pack[i * size / 4 % 4];
  return pack_of(size == 4 ? word : (word >> (i * size % 4 * 8)) & ((1u << size * 8 % 32) - 1));
}

/// Puts an element where `pack` has only zeros.
void insert(inout uvec4 pack, uint size, uint i, uvec4 value) {
  if (size == 16) {
    pack = value;
  } else if (size == 8) {
    pack = i == 0 ? uvec4(value.xy, pack.zw) : uvec4(pack.xy, value.xy);
  } else {
    pack[i * size / 4 % 4] |= value.x << (i * size % 4 * 8);
  }
}

/// The elements of a pack that exist, from `first` up to `end`. Either may lie outside it.
struct Part {
  int first;
  int end;
};

const Part kWhole = Part(0, 16);

bool has(Part part, uint i) { return int(i) >= part.first && int(i) < part.end; }
bool is_whole(Part part, uint count) { return part.first <= 0 && part.end >= int(count); }

// The `bytes` that start `shift` bytes into `low`, and go on in `high`.
uvec4 join(uvec4 low, uvec4 high, uint bytes, uint shift) {
  if (bytes < 4) return element(pack_of((low.x | high.x << 16) >> shift * 8), bytes, 0);
  uvec4 a = bytes == 16 ? low : (bytes == 8 ? uvec4(low.xy, high.xy) : uvec4(low.x, high.xyz));
  uvec4 b = bytes == 16 ? high : uvec4(0);
  if (bytes > 8 && (shift & 8) != 0) {
    a = uvec4(a.zw, b.xy);
    b.xy = b.zw;
  }
  if (bytes > 4 && (shift & 4) != 0) {
    a = uvec4(a.yzw, b.x);
    b.x = b.y;
  }
  const uint bits = shift % 4 * 8;
  const uvec4 joined = a >> bits | uvec4(a.yzw, b.x) << 1 << (31 - bits);
  return bytes == 16 ? joined : element(joined, bytes, 0);
}

/// A pack as it comes from memory.
struct Words {
  uvec4 low;
  uvec4 high;
};

/// Starts to load `count` elements that lie as `access` says. Those outside `part`, which is not
/// empty, will be arbitrary.
Words load_words(int64_t address, uint size, uint count, uint access, int64_t stride, Part part) {
  const int bytes = int(size * count);
  Words words = Words(uvec4(0), uvec4(0));
  if (access == kAligned) {
    words.low = load(address, bytes);
  } else if (access == kShifted) {
    // The words that hold the first and the last wanted byte, which may be one and the same.
    const int64_t mask = ~int64_t(bytes - 1);
    words.low = load(address + max(part.first, 0) * int(size) & mask, bytes);
    words.high = load(address + (min(part.end, int(count)) * int(size) - 1) & mask, bytes);
  } else {
    UNROLLED for (uint i = 0; i < count; ++i) {
      const int nearest = clamp(int(i), part.first, part.end - 1);
      insert(words.low, size, i, load(address + nearest * stride, size));
    }
  }
  return words;
}

uvec4 pack_in(Words words, int64_t address, uint bytes, uint access) {
  return access == kShifted ? join(words.low, words.high, bytes, uint(address) % bytes) : words.low;
}

/// Both steps at once.
uvec4 load_part(int64_t address, uint size, uint count, uint access, int64_t stride, Part part) {
  const Words words = load_words(address, size, count, access, stride, part);
  return pack_in(words, address, size * count, access);
}

/// Stores `part` of an aligned pack.
void store_part(int64_t address, uint size, uint count, uvec4 pack, Part part) {
  if (is_whole(part, count)) {
    store(address, size * count, pack);
    return;
  }
  UNROLLED for (uint i = 0; i < count; ++i) {
    if (has(part, i)) store(address + int64_t(i * size), size, element(pack, size, i));
  }
}

/// How many elements `address` lies past the start of an aligned pack.
int misalignment(int64_t address, uint size, uint count) {
  return int(uint(address) / size % count);
}

#endif
