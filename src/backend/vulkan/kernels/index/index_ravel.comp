#version 460
// index_ravel: adds one coordinate's part to each entry's offset.
//
// Work:      a thread loads several indices and offsets, and then stores the sums.
// Result:    -1, which is padding, for a bad index in this launch or an earlier one.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/bad_index.glsl"

void main() {
  i64vec4 at[kUnroll];
  int64_t indices[kUnroll];
  int64_t before[kUnroll];
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    at[u] = locate(min(own_step(u, kUnroll), walk.count - 1));
    indices[u] = load_integer(at[u][kIndex], kIndexType);
    before[u] = args.origin != kNoOrigin ? args.origin : load_integer(at[u][kValues], kOffsetType);
  }

  uint bad_step = kNoStep;
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    if (own_step(u, kUnroll) >= walk.count) continue;
    // By its sign bit, since Mesa 22.3's lavapipe gets `index < 0` wrong for a widened int32.
    int64_t coordinate = indices[u] + (indices[u] >> 63 & args.axis.bound);
    const bool valid = is_below(coordinate, args.axis.bound);
    if (!valid) bad_step = own_step(u, kUnroll);
    if (kDivides) {
      coordinate = int64_t(uint64_t(coordinate) / uint64_t(args.divisor) % uint64_t(args.extent));
    }
    const int64_t offset =
        valid && before[u] != -1 ? before[u] + coordinate * args.axis.stride : -1l;
    store(at[u][kValues], SIZE_OF(kOffsetType), pack_of(offset));
  }
  report_step(args.axis, kIndexType, bad_step);
}
