// From an index to members whose group is the whole key.
const bool kLenient = true;
#include "backend/vulkan/kernels/common/lenient.glsl"
#include "backend/vulkan/kernels/groups/members.glsl"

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

/// The window's size, if the entry has no group in it.
uint group_of(TableArgs table, Entry entry) {
  const int64_t index = wrapped(table, entry.index);
  const int64_t slot = index - table.window.start;
  return uint(!pads(table, index) && is_below(slot, table.window.size) ? slot : table.window.size);
}

uint key_of(KeyArgs keys, Entry entry) {
  return entry.lane << uint(keys.group_bits) | group_of(keys.table, entry);
}

uvec2 member_of(KeyArgs keys, Entry entry, uint step, inout uint bad_step) {
  if (is_bad(keys.table, wrapped(keys.table, entry.index))) bad_step = step;
  if (keys.labels != 0) {
    const uint group = group_of(keys.table, entry);
    const bool has_group = group < uint(keys.table.window.size);
    store(keys.labels + 4 * int64_t(step), 4, pack_of(has_group ? group : uint(kNoLabel)));
  }
  return uvec2(key_of(keys, entry), entry.position);
}
