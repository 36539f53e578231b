#version 460
// group_count: counts each digit in each stretch of members.
//
// Work:      in the first pass it also makes the members, from a walk over the index.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/groups/sort.glsl"

const uint kUnroll = 8;

shared uint counts[kRadix];

void main() {
  const uint own = gl_LocalInvocationIndex;
  if (own < kRadix) counts[own] = 0;
  barrier();

  uint bad_step = kNoStep;
  const uint end = stretch_end();
  ROLLED for (uint first = stretch_begin() + own; first < end; first += kUnroll * kWorkgroupSize) {
    Entry entries[kUnroll];
    uvec2 members[kUnroll];
    UNROLLED for (uint u = 0; u < kUnroll; ++u) {
      const uint i = min(first + u * kWorkgroupSize, end - 1);
      if (kFirstPass) entries[u] = load_entry(i, kIndexType, kCarriedBytes);
      if (!kFirstPass) members[u] = load_member(args.from, i);
    }
    UNROLLED for (uint u = 0; u < kUnroll; ++u) {
      const uint i = first + u * kWorkgroupSize;
      if (i >= end) continue;
      if (kFirstPass) {
        members[u] = member_of(args.keys, entries[u], i, bad_step);
        store_member(args.from, i, members[u]);
      }
      atomicAdd(counts[digit_of(members[u])], 1);
    }
  }
  if (kFirstPass) report_step(args.keys.table, kIndexType, bad_step);

  barrier();
  if (own < kRadix) store(count_address(own, workgroup()), 4, pack_of(counts[own]));
}
