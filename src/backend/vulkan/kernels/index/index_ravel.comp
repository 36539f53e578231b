#version 460
// index_ravel: adds one coordinate's part to each entry's offset.
//
// Work:      a thread loads several indices and offsets, and then stores the sums.
// Result:    -1, which is padding, for a bad index in this launch or an earlier one.
#include "backend/vulkan/kernels/common/prelude.glsl"
const bool kLenient = true;
#include "backend/vulkan/kernels/common/lenient.glsl"

void main() {
  int64_t targets[kUnroll];
  int64_t indices[kUnroll];
  int64_t before[kUnroll];
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    const i64vec4 at = locate(min(own_step(u, kUnroll), walk.count - 1));
    targets[u] = at[kValues];
    indices[u] = wrapped(args.axis, load_integer(at[kIndex], kIndexType));
    before[u] = kAdds ? load_integer(targets[u], kOffsetType) : args.origin;
  }

  uint bad_step = kNoStep;
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    const bool valid = is_below(indices[u], args.axis.bound);
    if (!valid) bad_step = min(own_step(u, kUnroll), walk.count - 1);
    uint64_t coordinate = uint64_t(indices[u]);
    if (kDivides) coordinate = coordinate / uint64_t(args.divisor) % uint64_t(args.extent);
    const int64_t sum = before[u] + int64_t(coordinate) * args.axis.stride;
    const uvec4 offset = pack_of(valid && before[u] != -1 ? sum : -1l);
    if (own_step(u, kUnroll) < walk.count) store(targets[u], SIZE_OF(kOffsetType), offset);
  }
  report_step(args.axis, kIndexType, bad_step);
}
