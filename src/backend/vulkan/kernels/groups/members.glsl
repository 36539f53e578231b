// A `Member` is a uvec2 of its group, or its whole key, and its position.
#include "backend/vulkan/kernels/common/bad_index.glsl"

uvec2 load_member(int64_t members, uint i) { return load(members + 8 * int64_t(i), 8).xy; }
void store_member(int64_t members, uint i, uvec2 member) {
  store(members + 8 * int64_t(i), 8, uvec4(member, 0, 0));
}
