#version 460
// copy_parts: the copies and fills of a join, in one launch.
//
// Work:      a workgroup takes a tile of the destination, and each part's steps that reach into it.
//            Its subgroups take chunks of steps in turn, from one part to the next. A staged tile
//            leaves in whole words, however the parts cut them.
// Requires:  no packed part unless it is staged.
// Otherwise: a copy or a fill for each part.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/pack.glsl"

const uint kSubgroups = kWorkgroupSize / kSubgroup;

shared uint ends[2 * kMostParts];
// It starts as zeros, 16 bytes before the tile.
shared uvec4 tile[kStagedWords];

int64_t tile_address;
uint turn;

uint word_log2(PartArgs part) { return part.form % kPacked; }

uint steps_along(PartArgs part, int d) {
  const uint words_log2 = d == 0 && part.form >= kPacked ? 4 - word_log2(part) : 0;
  return (part.extent[d] - 1 >> words_log2) + 1;
}

/// How many of the part's steps start below `address`.
uint steps_below(PartArgs part, int64_t address) {
  const int64_t words = address - part.dst >> word_log2(part);
  uint last = uint(clamp(words, 1l, 0x7fffffffl)) - 1;
  uint steps = 0;
  UNROLLED for (int d = int(kAxes) - 1; d >= 0; --d) {
    const uint along = min(last / uint(part.dst_stride[d]), steps_along(part, d) - 1);
    steps = steps * steps_along(part, d) + along;
    last -= along * uint(part.dst_stride[d]);
  }
  return words > 0 ? steps + 1 : 0;
}

/// From a part's steps to their offsets in the destination and in the source, and their columns.
struct PartWalk {
  ivec3 leap[kPartAxes];
  uint multiplier[kPartAxes];
  int shift[kPartAxes];
};

PartWalk walk_of(PartArgs part) {
  PartWalk walk;
  ivec3 faster = ivec3(0);
  UNROLLED for (int d = 0; d < kAxes; ++d) {
    const ivec3 stride = ivec3(part.dst_stride[d], part.src_stride[d], d == 0);
    walk.leap[d] = stride - faster;
    const int steps = int(steps_along(part, d));
    walk.multiplier[d] = part.multiplier[min(d, kPartAxes - 2)];
    walk.shift[d] = findMSB(steps - 1 | 1);
    faster = steps * stride;
  }
  return walk;
}

ivec3 locate(PartWalk walk, uint step) {
  ivec3 at = int(step) * walk.leap[0];
  UNROLLED for (int d = 1; d < kAxes; ++d) {
    uint low;
    umulExtended(step, walk.multiplier[d - 1], step, low);
    step >>= walk.shift[d - 1];
    at += int(step) * walk.leap[d];
  }
  return at;
}

/// Puts `bytes` at a multiple of `size` bytes into the tile. The rest of `pack` is zeros.
void stage(int place, uint size, uint bytes, uvec4 pack, bool is_whole) {
  const uint word = uint(place + 16) / 4;
  const uint shift = size < 4 ? uint(place) % 4 * 8 : 0;
  UNROLLED for (uint w = 0; w < (bytes + 3) / 4; ++w) {
    const uint bits = pack[w] << shift | (w > 0 ? pack[w - 1] >> 1 >> 31 - shift : 0);
    if (is_whole && (size >= 4 || w > 0)) {
      tile[(word + w) / 4][(word + w) % 4] = bits;
    } else if (bits != 0) {
      atomicOr(tile[(word + w) / 4][(word + w) % 4], bits);
    }
  }
  const uint spilled = bytes == 16 ? pack.w >> 1 >> 31 - shift : 0;
  if (spilled != 0) atomicOr(tile[word / 4 + 1][word % 4], spilled);
}

/// A step is `count` words of `size`.
void write(PartArgs part, uint begin, uint end, uint size, uint count) {
  const uint chunk = kSubgroup * kUnroll;
  const PartWalk walk = walk_of(part);
  // A fill loads a word that it ignores, since a branch would have each load wait for the last.
  const bool fills = count == 1 && part.src == 0;
  const int64_t src = fills ? part.dst : part.src;
  ROLLED for (uint round = begin; round < end; round += kSubgroups * chunk) {
    const uint first = round + turn * chunk + gl_SubgroupInvocationID;
    if (first >= end) continue;
    uvec4 packs[kUnroll];
    int places[kUnroll];
    int lefts[kUnroll];
    UNROLLED for (uint u = 0; u < kUnroll; ++u) {
      const ivec3 at = locate(walk, min(first + u * kSubgroup, end - 1));
      places[u] = int(part.dst - tile_address) + at.x * int(size);
      packs[u] = load(src + int64_t(at.y) * int(size), size * count);
      lefts[u] = int(part.extent[0]) - at.z * int(count);
    }
    UNROLLED for (uint u = 0; u < kUnroll; ++u) {
      const bool exists = first + u * kSubgroup < end;
      const bool is_whole = count == 1 || lefts[u] >= int(count);
      if (fills) packs[u] = element(pack_of(args.pattern), size, 0);
      if (!is_whole) {
        const ivec4 bits = clamp(8 * (lefts[u] * int(size) - ivec4(0, 4, 8, 12)), 0, 32);
        packs[u] &= uvec4((u64vec4(1) << bits) - 1);
      }
      if (exists && kStaged) stage(places[u], size, size * count, packs[u], is_whole);
      if (exists && !kStaged) store(tile_address + places[u], size, packs[u]);
    }
  }
  turn = (turn - (end - begin + chunk - 1) / chunk) % kSubgroups;
}

void unstage() {
  const int begin = int(max(int64_t(args.bounds.begin) - tile_address, 0l));
  const int end = int(min(int64_t(args.bounds.end) - tile_address, int64_t(args.tile_bytes)));
  ROLLED for (int round = 0; round < end; round += int(16 * kWorkgroupSize)) {
    const int place = round + 16 * int(thread());
    if (place >= end) continue;
    store_part(tile_address + place, 1, 16, tile[place / 16 + 1], Part(begin - place, end - place));
  }
}

void main() {
  tile_address = int64_t(args.bounds.begin & ~15ul) + int64_t(workgroup()) * args.tile_bytes;
  if (thread() < 2 * args.count) {
    const PartArgs part = args.parts[thread() / 2];
    const int lead = part.form >= kPacked ? 16 : 0;
    ends[thread()] =
        steps_below(part, tile_address + (thread() % 2 == 0 ? -lead : int(args.tile_bytes)));
  }
  const uint words = args.tile_bytes / 16 + 2;
  ROLLED for (uint round = 0; kStaged && round < words; round += kWorkgroupSize) {
    if (round + thread() < words) tile[round + thread()] = uvec4(0);
  }
  barrier();

  turn = gl_SubgroupID;
  ROLLED for (uint p = 0; p < args.count; ++p) {
    const uint begin = ends[2 * p];
    const uint end = ends[2 * p + 1];
    if (begin == end) continue;
    const PartArgs part = args.parts[p];
    UNROLLED for (uint form = 0; form <= 4; ++form) {
      if (part.form == form) write(part, begin, end, 1 << form, 1);
      if (kStaged && form < 4 && part.form == kPacked + form)
        write(part, begin, end, 1 << form, 16 >> form);
    }
  }
  if (!kStaged) return;
  barrier();
  unstage();
}
