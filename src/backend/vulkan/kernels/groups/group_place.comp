#version 460
// group_place: moves each member to its place in the order of one digit.
//
// Work:      each subgroup ranks a run of a tile, finding equal digits by ballots. The tile is then
//            put in order in shared memory, so that each digit leaves as one run.
// Result:    members with equal digits keep their order.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/groups/scan.glsl"
#include "backend/vulkan/kernels/groups/sort.glsl"

// First a word for each subgroup and digit: a count, and then where those members start in the
// tile's order. Then the members in that order, whose second words are kTile further on.
shared uint stash[2 * kTile];
// For each digit, what turns a place in the tile's order into one in the result.
shared uint distances[kRadix];

uint counter_of(uvec2 member) { return gl_SubgroupID * kRadix + digit_of(member); }

uint count_of(uvec4 ballot) {
  return kSubgroup <= 32 ? uint(bitCount(ballot.x)) : subgroupBallotBitCount(ballot);
}

// How many members with its digit the subgroup has ranked before this one.
uint rank(uvec2 member) {
  uvec4 equals = subgroupBallot(true);
  UNROLLED for (uint bit = 0; bit < kDigitBits; ++bit) {
    const bool is_set = (digit_of(member) & 1u << bit) != 0;
    equals &= subgroupBallot(is_set) ^ uvec4(is_set ? 0 : ~0u);
  }
  const uint earlier = stash[counter_of(member)];
  const uint before = count_of(equals & gl_SubgroupLtMask);
  order_shared();
  if (before == 0) stash[counter_of(member)] = earlier + count_of(equals);
  order_shared();
  return earlier + before;
}

// Lays the digits out in the tile's order. Thread d keeps `next`, the next place for digit d in the
// result.
void lay_out(inout uint next) {
  const uint digit = thread();
  uint count = 0;
  if (digit < kRadix) {
    for (uint s = 0; s < kSubgroups; ++s) count += stash[s * kRadix + digit];
  }
  uint total;
  uint start = sum_before(count, total);
  if (digit < kRadix) {
    distances[digit] = next - start;
    next += count;
    for (uint s = 0; s < kSubgroups; ++s) {
      const uint own = stash[s * kRadix + digit];
      stash[s * kRadix + digit] = start;
      start += own;
    }
  }
}

uvec2 members[kMembersHeld];

void fetch(uint first, uint end) {
  UNROLLED for (uint h = 0; h < kMembersHeld; ++h) {
    const uint i = first + (gl_SubgroupID * kMembersHeld + h) * kSubgroup + gl_SubgroupInvocationID;
    // What pads the last tile sorts after every member.
    members[h] = i < end ? load_member(args.from, i) : uvec2(~0u);
  }
}

/// The next tile arrives while this one leaves.
void place_tile(uint first, uint end, inout uint next) {
  for (uint c = gl_SubgroupInvocationID; c < kRadix; c += kSubgroup) {
    stash[gl_SubgroupID * kRadix + c] = 0;
  }
  order_shared();

  uint ranks[kMembersHeld];
  UNROLLED for (uint h = 0; h < kMembersHeld; ++h) ranks[h] = rank(members[h]);
  barrier();
  lay_out(next);
  barrier();
  UNROLLED for (uint h = 0; h < kMembersHeld; ++h) ranks[h] += stash[counter_of(members[h])];
  barrier();
  UNROLLED for (uint h = 0; h < kMembersHeld; ++h) {
    stash[ranks[h]] = members[h].x;
    stash[ranks[h] + kTile] = members[h].y;
  }
  fetch(first + kTile, end);
  barrier();
  UNROLLED for (uint h = 0; h < kMembersHeld; ++h) {
    const uint i = h * kWorkgroupSize + thread();
    const uvec2 member = uvec2(stash[i], stash[i + kTile]);
    if (first + i < end) store_member(args.to, distances[digit_of(member)] + i, member);
  }
  barrier();
}

void main() {
  const uint end = stretch_end();
  fetch(stretch_begin(), end);
  const uint digit = min(thread(), kRadix - 1);
  uint total;
  uint next = sum_before(load(count_address(digit, args.stretches), 4).x, total) +
              load(count_address(digit, workgroup()), 4).x;
  ROLLED for (uint first = stretch_begin(); first < end; first += kTile) {
    place_tile(first, end, next);
  }
}
