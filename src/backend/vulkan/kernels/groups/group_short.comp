#version 460
// group_short: sorts short lists in one launch.
//
// Work:      a team of threads has one entry, and counts those of its list that go before it. The
//            lists of a workgroup's entries pass through shared memory, kKeys at a time.
// Requires:  a walk that takes one lane after another, and teams no larger than a subgroup.
// Otherwise: the passes of sort.glsl.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/groups/keys.glsl"

const uint kKeys = 4096;
const uint kUnroll = 4;

shared uint keys[kKeys];

// Those from step `start` on. Past the `end`, they go before none.
void load_keys(uint start, uint end) {
  ROLLED for (uint i = thread(); i < min(end - start + 3, kKeys); i += kUnroll * kWorkgroupSize) {
    Entry entries[kUnroll];
    UNROLLED for (uint u = 0; u < kUnroll; ++u) {
      entries[u] = load_entry(min(start + i + u * kWorkgroupSize, end - 1), kIndexType, 0);
    }
    UNROLLED for (uint u = 0; u < kUnroll; ++u) {
      const uint place = i + u * kWorkgroupSize;
      keys[place] = start + place < end ? key_of(args.keys, entries[u]) : ~0u;
    }
  }
}

uvec4 four_at(uint i) {
  i &= ~3u;  // It shows the driver that one load will do.
  return uvec4(keys[i], keys[i + 1], keys[i + 2], keys[i + 3]);
}

uint count_of(bvec4 holds) { return uint(holds.x) + uint(holds.y) + uint(holds.z) + uint(holds.w); }

void main() {
  const uint team = 1u << args.team_log2;
  const uint member = thread() & team - 1;
  const uint teams = kWorkgroupSize >> args.team_log2;
  const uint wanted = workgroup() * teams + (thread() >> args.team_log2);
  const uint step = min(wanted, walk.count - 1);
  const bool writes = wanted == step && member == 0;
  const Entry entry = load_entry(step, kIndexType, kCarriedBytes);
  const uint key = key_of(args.keys, entry);

  const uint first = step - step % args.entries;
  const uint begin = workgroup() * teams / args.entries * args.entries;
  const uint last = min((workgroup() + 1) * teams, walk.count) - 1;
  const uint end = last - last % args.entries + args.entries;
  // Keys order the lists too, so the count may start and end in a neighbour, at a whole four.
  const uint from = first - (first - begin) % 4;
  uint before = 0;
  ROLLED for (uint start = begin; start < end; start += kKeys) {
    barrier();
    load_keys(start, end);
    barrier();
    // An equal key goes first if its entry does.
    const uint own = clamp(step, start, start + kKeys) - start;
    const uint stop = clamp(first + args.entries, start, start + kKeys) - start;
    uint i = max(from, start) - start + 4 * member;
    for (; i + 4 <= own; i += 4 * team) before += count_of(lessThanEqual(four_at(i), uvec4(key)));
    for (uint j = i; j < own; ++j) before += uint(keys[j] == key);
    for (; i < stop; i += 4 * team) before += count_of(lessThan(four_at(i), uvec4(key)));
  }
  ROLLED for (uint apart = 1; apart < team; apart *= 2) before += subgroupShuffleXor(before, apart);
  if (!writes) return;

  uint bad_step = kNoStep;
  store_member(args.members, from + before, member_of(args.keys, entry, step, bad_step));
  report_step(args.keys.table, kIndexType, bad_step);
}
