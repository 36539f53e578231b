#version 460
// copy_tiles: a permutation, through tiles that both sides pass through in long runs.
//
// Work:      a workgroup reads a tile into shared memory in the source's order, and collects the
//            destination's packs from there. Every tile has one shape, so a thread works out its
//            offsets once and keeps them for all of its tiles, at any rank.
// Requires:  packs that are aligned in every tile, and a source that the copy does not overwrite,
//            since the last tile along an axis repeats a part of its neighbour.
// Otherwise: copy_rows.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/element.glsl"
#include "backend/vulkan/kernels/common/walk.glsl"

const uint kSize = SIZE_OF(kFrom);
const uint kReadBytes = kRead * kSize;
const uint kCollected = kWrites * kWritten;

shared uint tile[kTileWords];

// Stirs a row's number into the bank. Its low bits part the threads that put neighbouring packs,
// and its reversed ones those that collect them.
uint swizzled(uint byte) {
  return byte ^ (byte >> 5 & 0xc) ^ (bitfieldReverse(byte >> args.swizzle_shift) >> 25 & 0x7c);
}

// The first element of a thread's pack `i`.
uint first_of(uint i, uint count) { return (i * kWorkgroupSize + gl_LocalInvocationIndex) * count; }

i64vec2 corner_of(uint number) {
  const i64vec4 at = locate(number);
  i64vec2 corner = at.xy;
  UNROLLED for (int c = 0; c < kCuts; ++c) {
    const int64_t excess = max(at[kCut + c] - args.cuts[c].last_start, 0l);
    corner -= int(excess) * i64vec2(args.cuts[c].pitch[kDst], args.cuts[c].pitch[kSrc]);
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
  const uint bytes = kSize * kCell;
  const uint first = place / 4;
  if (bytes < 4) return pack_of(tile[first] >> place % 4 * 8);
  uvec4 value = uvec4(0);
  UNROLLED for (uint w = 0; w < bytes / 4; ++w) value[w % 4] = tile[first ^ w];
  return value;
}

int64_t sources[kReads];
int64_t targets[kWrites];
uint places[kCollected];
uvec4 packs[kReads];

void plan_reads() {
  uint steps[kReads];
  UNROLLED for (uint i = 0; i < kReads; ++i) {
    steps[i] = first_of(i, kRead);
    sources[i] = 0;
  }
  ROLLED for (uint d = 0; d < args.sides[kSrc].rank; ++d) {
    const DeviceAxis axis = args.sides[kSrc].axes[d];
    UNROLLED for (uint i = 0; i < kReads; ++i) {
      sources[i] = narrowed(sources[i] + steps[i] * axis.leap[0]);
      steps[i] = quotient(steps[i], axis);
    }
  }
}

void plan_writes() {
  UNROLLED for (uint i = 0; i < kWrites; ++i) targets[i] = 0;
  uint steps[kCollected];
  UNROLLED for (uint c = 0; c < kCollected; ++c) {
    steps[c] = first_of(c / kWritten, kWritten) + c % kWritten;
    places[c] = 0;
  }
  ROLLED for (uint d = 0; d < args.sides[kDst].rank; ++d) {
    const DeviceAxis axis = args.sides[kDst].axes[d];
    UNROLLED for (uint i = 0; i < kWrites; ++i) {
      targets[i] = narrowed(targets[i] + steps[i * kWritten] * axis.leap[0]);
    }
    UNROLLED for (uint c = 0; c < kCollected; ++c) {
      places[c] += steps[c] * uint(axis.leap[1]);
      steps[c] = quotient(steps[c], axis);
    }
  }
  UNROLLED for (uint c = 0; c < kCollected; ++c) {
    const uint byte = places[c];
    places[c] = swizzled(kReadBytes < 4 ? byte / kReadBytes * 4 + byte % kReadBytes : byte);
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
    if (first_of(i, kWritten) >= args.sides[kDst].count) continue;
    uvec4 cells[kWritten];
    UNROLLED for (uint e = 0; e < kWritten; ++e) cells[e] = get(places[i * kWritten + e]);
    UNROLLED for (uint c = 0; c < kCell; ++c) {
      uvec4 pack = uvec4(0);
      UNROLLED for (uint e = 0; e < kWritten; ++e)
          insert(pack, kSize, e, element(cells[e], kSize, c));
      store(corner + narrowed(targets[i] + c * args.cell_pitch), kWritten * SIZE_OF(kTo),
            convert_pack(kTo, kFrom, kWritten, pack, args.conjugate));
    }
  }
}

void main() {
  plan_reads();
  i64vec2 next = corner_of(workgroup());
  read(next[kSrc]);
  plan_writes();
  ROLLED for (uint number = workgroup(); number < walk.count;) {
    UNROLLED for (uint i = 0; i < kReads; ++i) put(i, packs[i]);
    barrier();
    const int64_t target = next[kDst];
    number += args.workgroups;
    next = corner_of(number);
    if (number < walk.count) read(next[kSrc]);
    write(target);
    barrier();
  }
}
