#version 460
// group_offsets: turns each group's first position into each position's group.
//
// Work:      thread i checks offset i, and finds the group of entry i by bisection.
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

void main() {
  const uint i = own_step(0, 1);
  const uint groups = uint(args.table.bound);
  if (i <= groups) check(i, groups);
  if (i >= args.count) return;

  uint after = 0;
  for (uint end = groups + 1; after < end;) {
    const uint middle = after + (end - after) / 2;
    if (offset(middle) > int64_t(i)) {
      end = middle;
    } else {
      after = middle + 1;
    }
  }
  const uint group = after == 0 ? groups : after - 1;
  if (args.members != 0) store_member(args.members, i, uvec2(group, i));
  store(args.labels + int64_t(i) * SIZE_OF(kLabelType), SIZE_OF(kLabelType),
        pack_of(group < groups ? int64_t(group) : int64_t(kNoLabel)));
}
