#version 460
// copy_parts: several small copies and fills in one launch.
//
// Work:      a workgroup finds its part by bisection. A thread loads several words, and then stores
//            them.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/element.glsl"

const uint kSize = SIZE_OF(kType);

PartArgs own_part() {
  uint own = 0;
  UNROLLED for (uint leap = kMostParts / 2; leap > 0; leap /= 2) {
    if (own + leap < args.count && args.parts[own + leap].first_block <= workgroup()) own += leap;
  }
  return args.parts[own];
}

void main() {
  const PartArgs part = own_part();
  const uint steps = part.extent[0] * part.extent[1] * part.extent[2];
  const uint first = (workgroup() - part.first_block) * kWorkgroupSize * kUnroll + thread();

  uvec4 words[kUnroll];
  int places[kUnroll];
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    uint step = min(first + u * kWorkgroupSize, steps - 1);
    int from = 0;
    places[u] = 0;
    UNROLLED for (uint d = 0; d < kPartAxes; ++d) {
      const int at = int(d + 1 < kPartAxes ? step % part.extent[d] : step);
      places[u] += at * part.dst_stride[d];
      from += at * part.src_stride[d];
      step /= part.extent[d];
    }
    words[u] = pack_of(args.pattern);
    if (part.src != 0) words[u] = load(part.src + int64_t(from) * kSize, kSize);
  }
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    if (first + u * kWorkgroupSize >= steps) continue;
    store(part.dst + int64_t(places[u]) * kSize, kSize, words[u]);
  }
}
