// A pass of a stable radix sort is group_count, group_scan and group_place. No workgroup may wait
// for another, so they are separate launches.
#include "backend/vulkan/kernels/groups/keys.glsl"

/// At most kWorkgroupSize.
const uint kRadix = 1u << kDigitBits;
const uint kTile = kWorkgroupSize * kMembersHeld;

uint digit_of(uvec2 member) { return member.x >> args.shift & kRadix - 1; }

int64_t count_address(uint digit, uint stretch) {
  return args.counts + 4 * int64_t(digit * (args.stretches + 1) + stretch);
}

uint stretch_begin() { return workgroup() * args.tiles * kTile; }
uint stretch_end() { return min(stretch_begin() + args.tiles * kTile, args.members); }
