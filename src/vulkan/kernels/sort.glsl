// A pass of a stable radix sort is group_count, group_scan and group_place. No workgroup may wait
// for another, so they are separate launches. This file takes constant 4.
#include "vulkan/kernels/keys.glsl"

layout(constant_id = 4) const uint kDigitBits = 8;
ARGUMENTS(SortArgs);

/// At most kThreads.
const uint kRadix = 1u << kDigitBits;
const uint kTile = kThreads * kMembersHeld;

uint digit_of(uvec2 member) { return member.x >> args.shift & kRadix - 1; }

int64_t count_address(uint digit, uint stretch) {
  return args.counts + 4 * int64_t(digit * (args.stretches + 1) + stretch);
}

uint stretch_begin() { return workgroup() * args.tiles * kTile; }
uint stretch_end() { return min(stretch_begin() + args.tiles * kTile, args.members); }
