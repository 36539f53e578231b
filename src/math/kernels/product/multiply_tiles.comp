#version 460
// multiply_tiles: a product of floats with many rows and columns, in one part of its depth.
//
// Work:      a workgroup takes a tile. While it multiplies one stretch of the depth, the next is on
//            its way into registers. Lines past the end repeat the last, and steps are zeros.
// Shared:    two pairs of slots, so that a stretch takes one barrier. Fragments gain more from a
//            deeper stretch, and have one pair.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "math/kernels/product/epilogue.glsl"
#include "math/kernels/product/slot.glsl"

const uint kBuffers = kPack == 8 ? 1 : 2;
const bool kLeftDeep = (kLeftPacks & kAlongDepth) != 0;
const bool kRightDeep = (kRightPacks & kAlongDepth) != 0;
const uint kLeftWords = SLOT_WORDS(kTileRows, kLeftDeep);
const uint kPairWords = kLeftWords + SLOT_WORDS(kTileColumns, kRightDeep);
// A subgroup's fragments leave through a strip of the stash, a row of them at a time.
const uint kStripPitch = kHeldColumns * (kUnit >> 8 & 255) / 4 + 1;
const uint kStripWords = kStripPitch * (kUnit & 255);
const uint kStripsWords = kPack == 8 ? kWorkgroupSize / kSubgroup * kStripWords : 0;
const uint kStashWords = kBuffers * kPairWords > kStripsWords ? kBuffers* kPairWords : kStripsWords;
const uint kSets = 1;
#include "math/kernels/product/tile.glsl"

// Tiles go down a band before they go across, so that those at work share factors in the cache.
const uint kBand = 8;
const uint kMostLoads = LOADS(kTileRows > kTileColumns ? kTileRows : kTileColumns);

i64vec4 matrices;
uvec2 corner;
uint end;
// By index: the rows of the left factor, and the columns of the right one.
Place lines[2][kMostLoads];
Words packs[2][kMostLoads];
// The low bits of their addresses. A pack is shifted into place only once it is needed.
uint shifts[2][kMostLoads];

uint tile_lines(uint index) { return index == kByRow ? kTileRows : kTileColumns; }
uint layout_of(uint index) { return index == kByRow ? kLeftPacks : kRightPacks; }
bool is_deep(uint index) { return index == kByRow ? kLeftDeep : kRightDeep; }
uvec2 own_pack(uint index, uint p) { return own_pack(tile_lines(index), is_deep(index), p); }

void find_lines(uint index) {
  UNROLLED for (uint p = 0; p < LOADS(tile_lines(index)); ++p) {
    lines[index][p] =
        line_of(index, corner[index] + own_pack(index, p).x, is_deep(index) ? 1 : kPack);
  }
}

void fetch(uint index, uint first) {
  const uint factor = kOfLeft + index;
  const int64_t stride =
      int64_t(args.by[is_deep(index) ? kByDepth : index].axes[0].leap[factor]) * int(kSize);
  UNROLLED for (uint p = 0; p < LOADS(tile_lines(index)); ++p) {
    const uvec2 at = own_pack(index, p) + uvec2(corner[index], first);
    const Place step = place_of(kByDepth, at.y);
    const int left = is_deep(index) ? int(end - at.y) : max(int(args.by[index].count - at.x), 1);
    const int64_t address = address_of(matrices, factor, lines[index][p], step);
    packs[index][p] = Words(uvec4(0), uvec4(0));
    shifts[index][p] = uint(address);
    if (all(bvec3(at.y < end, is_stored(factor, lines[index][p], step),
                  brings_packs(tile_lines(index))))) {
      packs[index][p] =
          load_words(address, kSize, kPack, layout_of(index) % kAlongDepth, stride, Part(0, left));
    }
  }
}

void stage(uint index, uint slot, uint first) {
  if (!brings_packs(tile_lines(index))) return;
  UNROLLED for (uint p = 0; p < LOADS(tile_lines(index)); ++p) {
    const uvec2 at = own_pack(index, p);
    uvec4 pack = pack_in(packs[index][p], int64_t(shifts[index][p]), kSize * kPack,
                         layout_of(index) % kAlongDepth);
    if ((layout_of(index) & kEndsInPack) != 0)
      pack = trimmed(pack, clamp(int(end - first - at.y), 0, int(kPack)));
    stage(slot, tile_lines(index), is_deep(index), at, pack);
  }
}

// Of the worker's totals, the row that is at the front.
void finish_row(uint i) {
#ifdef STREW_FRAGMENTS
  const uint strip = gl_SubgroupID * kStripWords;
  const uint across = kStripPitch - 1;
  subgroupBarrier();
  EACH_INDEX(j, kHeldColumns,
             STORE_FRAGMENT(totals[0][0][j], strip + j * kUnitColumns / 4, kStripPitch));
  subgroupBarrier();
  UNROLLED for (uint n = 0; n < across * kUnitRows; n += kSubgroup) {
    const uvec2 at =
        uvec2((n + gl_SubgroupInvocationID) / across, (n + gl_SubgroupInvocationID) % across);
    finish_columns(matrices, corner.x + row_of(i) + at.x, corner.y + column_of(0) + 4 * at.y, 4,
                   stash[strip + at.x * kStripPitch + at.y]);
  }
#else
  UNROLLED for (uint j = 0; j < kHeldColumns; ++j) {
    finish_columns(matrices, corner.x + row_of(i), corner.y + column_of(j), 4,
                   floatBitsToUint(totals[0][0][j]));
  }
#endif
}

void main() {
  const uint tile = workgroup() % (args.down * args.across);
  const uint part = workgroup() / (args.down * args.across) % args.parts;
  const uint band = tile / (kBand * args.across) * kBand;
  const uint height = min(args.down - band, kBand);
  const uint in_band = tile - band * args.across;
  corner = uvec2(band + in_band % height, in_band / height) * uvec2(kTileRows, kTileColumns);
  matrices = locate(workgroup() / (args.down * args.across) / args.parts);
  matrices[kOfResult] += part * args.part_pitch;
  uint first = part * args.part_depth;
  end = min(first + args.part_depth, args.by[kByDepth].count);

  find_lines(kByRow);
  find_lines(kByColumn);
  fetch(kByRow, first);
  fetch(kByColumn, first);
  clear(0);
  uint slot = 0;
  ROLLED for (; first < end; first += kTileDepth) {
    if (kBuffers == 1) barrier();
    stage(kByRow, slot, first);
    stage(kByColumn, slot + kLeftWords, first);
    barrier();
    fetch(kByRow, first + kTileDepth);
    fetch(kByColumn, first + kTileDepth);
    multiply_add(0, slot, kLeftDeep, slot + kLeftWords, kRightDeep);
    if (kBuffers == 2) slot = kPairWords - slot;
  }

  if (kStripsWords != 0) barrier();
  // The rows take turns at the front, so that this loop need not be unrolled.
  ROLLED for (uint turn = 0; turn < kHeldRows; ++turn) {
    finish_row(turn);
    EACH_TOTAL(if (i > 0) totals[0][max(i, 1) - 1][j] = totals[0][i][j]);
  }
}
