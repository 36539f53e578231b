#version 460
// copy_tiles: a permutation, through boxes that both sides pass through in long runs.
//
// Work:      a workgroup reads a tile into shared memory in the source's order, and collects the
//            destination's packs from there. Every tile has one shape, so a thread works out its
//            offsets once and keeps them for all of its `turns` tiles, at any rank.
// Requires:  packs that are aligned in every tile, and a source that the copy does not overwrite,
//            since the last tile along an axis repeats a part of its neighbour.
// Otherwise: copy_rows.
#include "vulkan/kernels/prelude.glsl"
#include "vulkan/kernels/element.glsl"
#include "vulkan/kernels/walk.glsl"

layout(constant_id = 4) const uint kTo = kFloat32;
layout(constant_id = 5) const uint kFrom = kFloat32;
/// The elements in a pack that is read or written, and the packs that a thread moves in a tile.
layout(constant_id = 6) const uint kRead = 4;
layout(constant_id = 7) const uint kWritten = 4;
layout(constant_id = 8) const uint kReads = 4;
layout(constant_id = 9) const uint kWrites = 4;
layout(constant_id = 10) const uint kTileWords = 4096;
ARGUMENTS(CopyTilesArgs);

const uint kSize = SIZE_OF(kFrom);
const uint kReadBytes = kRead * kSize;
const uint kCollected = kWrites * kWritten;

shared uint tile[kTileWords];

// Stirs the number of a row of banks into the bank, so that a column spreads over all of them.
uint swizzled(uint byte) { return byte ^ ((byte >> 5 ^ byte >> 10) & 0x7c); }

// The offsets, in memory and in the tile, of one side's element number `step`.
i64vec4 place_of(int side, uint step) {
  i64vec4 offsets = i64vec4(0);
  ROLLED for (uint d = 0; d < args.sides[side].rank; ++d) {
    take_axis(args.sides[side].axes[d], step, offsets);
  }
  return offsets;
}

// The first element of a thread's pack `i`.
uint first_of(uint i, uint count) { return (i * kThreads + gl_LocalInvocationIndex) * count; }

i64vec2 corner_of(uint number) {
  const i64vec4 at = locate(number);
  i64vec2 corner = at.xy;
  UNROLLED for (int c = 0; c < 2; ++c) {
    const int64_t excess = max(at[kCut + c] - args.cuts[c].last_start, 0l);
    corner -= int(excess) * i64vec2(args.cuts[c].stride[kDst], args.cuts[c].stride[kSrc]);
  }
  return corner;
}

// The tile lies in the source's order, except that a pack takes at least a word.
void put(uint i, uvec4 pack) {
  const uint words = max(kReadBytes / 4, 1);
  const uint first = swizzled(first_of(i, words * 4)) / 4;
  UNROLLED for (uint w = 0; w < words; ++w) tile[first ^ w] = pack[w % 4];
}

uvec4 get(uint place) {
  const uint first = place / 4;
  if (kSize < 4) return pack_of(bitfieldExtract(tile[first], int(place % 4 * 8), int(kSize % 4 * 8)));
  uvec4 value = uvec4(0);
  UNROLLED for (uint w = 0; w < kSize / 4; ++w) value[w % 4] = tile[first ^ w];
  return value;
}

int64_t sources[kReads];
int64_t targets[kWrites];
uint places[kCollected];
uvec4 packs[kReads];

void plan_writes() {
  UNROLLED for (uint i = 0; i < kWrites; ++i) {
    UNROLLED for (uint e = 0; e < kWritten; ++e) {
      const i64vec4 offsets = place_of(kDst, first_of(i, kWritten) + e);
      if (e == 0) targets[i] = offsets[0];
      const uint byte = uint(offsets[1]);
      places[i * kWritten + e] =
          swizzled(kReadBytes < 4 ? byte / kReadBytes * 4 + byte % kReadBytes : byte);
    }
  }
}

void read(int64_t corner) {
  UNROLLED for (uint i = 0; i < kReads; ++i) {
    if (first_of(i, kRead) < args.sides[kSrc].count) {
      packs[i] = load(corner + narrowed(sources[i]), kReadBytes);
    }
  }
}

void write(int64_t corner) {
  UNROLLED for (uint i = 0; i < kWrites; ++i) {
    if (first_of(i, kWritten) < args.sides[kDst].count) {
      uvec4 pack = uvec4(0);
      UNROLLED for (uint e = 0; e < kWritten; ++e) {
        insert(pack, kSize, e, get(places[i * kWritten + e]));
      }
      store(corner + narrowed(targets[i]), kWritten * SIZE_OF(kTo),
            convert_pack(kTo, kFrom, kWritten, pack, args.conjugate));
    }
  }
}

void main() {
  UNROLLED for (uint i = 0; i < kReads; ++i) sources[i] = place_of(kSrc, first_of(i, kRead))[0];
  const uint begin = workgroup() * args.turns;
  const uint end = min(begin + args.turns, walk.count);
  i64vec2 next = corner_of(begin);
  read(next[kSrc]);
  plan_writes();
  ROLLED for (uint number = begin; number < end; ++number) {
    UNROLLED for (uint i = 0; i < kReads; ++i) put(i, packs[i]);
    barrier();
    const int64_t target = next[kDst];
    next = corner_of(number + 1);
    if (number + 1 < end) read(next[kSrc]);
    write(target);
    barrier();
  }
}
