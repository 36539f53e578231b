// A member is a uvec2 of its key and its position, as in plan/members.h.
#include "vulkan/kernels/index.glsl"

uvec2 load_member(int64_t members, uint i) { return load(members + 8 * int64_t(i), 8).xy; }
void store_member(int64_t members, uint i, uvec2 member) {
  store(members + 8 * int64_t(i), 8, uvec4(member, 0, 0));
}

/// An entry's label is its group, or all ones if that is not among the `groups`.
void store_label(int64_t labels, uint position, uint group, uint groups) {
  store(labels + 4 * int64_t(position), 4, pack_of(group < groups ? group : ~0u));
}

/// One step of a walk over entries, as it comes from memory.
struct Entry {
  int64_t index;
  uint lane;
  /// Or its value, if the sort carries `carried` bytes of each.
  uint position;
};

Entry load_entry(uint step, uint index_dtype, uint carried) {
  const i64vec4 at = locate(step);
  return Entry(load_integer(at[kIndex], index_dtype), uint(at[kLane]),
               carried != 0 ? load(at[kValues], carried).x : uint(at[kEntry]));
}

uvec2 member_of(KeyArgs keys, Entry entry, uint step, inout uint bad_step) {
  if (is_bad(keys.table, entry.index)) bad_step = step;
  const int64_t slot = entry.index - keys.table.window_start;
  const int64_t size = keys.table.window_size;
  const uint group = uint(!pads(keys.table, entry.index) && is_below(slot, size) ? slot : size);
  if (keys.labels != 0) store_label(keys.labels, step, group, uint(size));
  return uvec2(entry.lane << uint(keys.group_bits) | group, entry.position);
}
