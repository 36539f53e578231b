#version 460
// group_offsets: turns each group's first position into each position's group.
//
// Work:      a thread checks some offsets, and finds the groups of some entries by bisection. It
//            first brackets those of its whole workgroup.
// Result:    valid members even from bad offsets, since a bisection's result never falls as its
//            target rises.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/groups/members.glsl"

int64_t offset(uint i) {
  return load_integer(args.offsets + int64_t(i) * (args.offsets_stride * int(SIZE_OF(kIndexType))),
                      kIndexType);
}

void check(uint i, uint groups) {
  const int64_t own = offset(i);
  const int64_t next = i < groups ? offset(i + 1) : args.count;
  const int64_t most = is_below(next, args.count) ? next : args.count;
  if (is_below(own, most + 1)) return;
  TableArgs table = args.table;
  table.bound = (is_below(own, args.count + 1) ? most : args.count) + 1;
  report(table, own, int64_t(i));
}

/// One step of a bisection for the first offset that is past `entry`, or else for `high`.
void narrow(inout uint after, uint leap, uint high, uint entry) {
  const uint next = after + min(leap, high - after);
  if (offset(max(next, 1) - 1) <= int64_t(entry)) after = next;
}

void main() {
  const uint groups = uint(args.table.bound);
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    if (own_step(u, kUnroll) <= groups) check(own_step(u, kUnroll), groups);
  }
  const uint first = workgroup() * kUnroll * kWorkgroupSize;
  if (first >= args.count) return;

  uint low = 0;
  uint high = 0;
  ROLLED for (uint leap = 1u << findMSB(groups + 1); leap > 0; leap /= 2) {
    narrow(low, leap, groups + 1, first);
    narrow(high, leap, groups + 1, first + kUnroll * kWorkgroupSize);
  }
  uint after[kUnroll];
  UNROLLED for (uint u = 0; u < kUnroll; ++u) after[u] = low;
  ROLLED for (uint leap = 1u << findMSB(high - low | 1); leap > 0; leap /= 2) {
    UNROLLED for (uint u = 0; u < kUnroll; ++u) narrow(after[u], leap, high, own_step(u, kUnroll));
  }

  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    const uint i = own_step(u, kUnroll);
    const uint group = after[u] == 0 ? groups : after[u] - 1;
    if (i >= args.count) continue;
    if (args.members != 0) store_member(args.members, i, uvec2(group, i));
    store(args.labels + int64_t(i) * SIZE_OF(kLabelType), SIZE_OF(kLabelType),
          pack_of(group < groups ? int64_t(group) : int64_t(kNoLabel)));
  }
}
