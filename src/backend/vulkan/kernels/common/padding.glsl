// An index may hold padding, which is skipped. Looking for it slows a kernel that does little for
// each index by up to half, so the includer has kMayPad.
#include "backend/vulkan/kernels/common/bad_index.glsl"

bool pads(TableArgs table, int64_t index) {
  return kMayPad && table.has_padding && index == table.padding;
}
bool is_bad(TableArgs table, int64_t index) {
  return !is_below(index, table.bound) && !pads(table, index);
}
