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

uvec2 member_of(KeyArgs keys, Entry entry, uint step, inout uint bad_step) {
  entry.index = wrapped(keys.table, entry.index);
  if (is_bad(keys.table, entry.index)) bad_step = step;
  const int64_t slot = entry.index - keys.table.window.start;
  const int64_t size = keys.table.window.size;
  const uint group = uint(!pads(keys.table, entry.index) && is_below(slot, size) ? slot : size);
  if (keys.labels != 0) {
    store(keys.labels + 4 * int64_t(step), 4, pack_of(group < uint(size) ? group : uint(kNoLabel)));
  }
  return uvec2(entry.lane << uint(keys.group_bits) | group, entry.position);
}
