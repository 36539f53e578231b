// A member is a uvec2 of its key and its position, as in plan/members.h.
#include "vulkan/kernels/index.glsl"

uvec2 load_member(int64_t members, uint i) { return load(members + 8 * int64_t(i), 8).xy; }
void store_member(int64_t members, uint i, uvec2 member) {
  store(members + 8 * int64_t(i), 8, uvec4(member, 0, 0));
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
  const bool pads = keys.has_padding != 0 && entry.index == keys.padding;
  if (!pads && !is_below(entry.index, keys.table.bound)) bad_step = step;
  const int64_t slot = entry.index - keys.table.window_start;
  const int64_t size = keys.table.window_size;
  const uint group = uint(!pads && is_below(slot, size) ? slot : size);
  return uvec2(entry.lane << keys.group_bits | group, entry.position);
}
