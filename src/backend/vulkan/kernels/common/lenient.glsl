// An index may wrap, or hold padding, which is skipped. Looking for either slows a kernel that does
// little for each index by up to half, so the includer has kLenient.
#include "backend/vulkan/kernels/common/bad_index.glsl"

/// By its sign bit, since Mesa 22.3's lavapipe gets `index < 0` wrong for a widened int32.
int64_t wrapped(TableArgs table, int64_t index) {
  return kLenient ? index + (index >> 63 & table.wrap) : index;
}

bool pads(TableArgs table, int64_t index) {
  return kLenient && table.has_padding && index == table.padding;
}
bool is_bad(TableArgs table, int64_t index) {
  return !is_below(index, table.bound) && !pads(table, index);
}
