#version 460
// group_short: sorts lists that are no longer than a workgroup, in one launch.
//
// Work:      a thread has one entry, and counts those of its list that go before it.
// Requires:  a walk that takes one lane after another.
// Otherwise: the passes of sort.glsl.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/groups/keys.glsl"

shared uint keys[kWorkgroupSize];

void main() {
  const uint own = gl_LocalInvocationIndex;
  const uint taken = kWorkgroupSize / args.entries * args.entries;
  const uint step = workgroup() * taken + own;
  const bool live = own < taken && step < walk.count;
  uvec2 member;
  if (live) {
    uint bad_step = kNoStep;
    member = member_of(args.keys, load_entry(step, kIndexType, kCarriedBytes), step, bad_step);
    report_step(args.keys.table, kIndexType, bad_step);
    keys[own] = member.x;
  }
  barrier();
  if (!live) return;

  const uint first = own - own % args.entries;
  uint place = step - (own - first);
  for (uint i = first; i < first + args.entries; ++i) {
    if (keys[i] < member.x || (keys[i] == member.x && i < own)) ++place;
  }
  store_member(args.members, place, member);
}
