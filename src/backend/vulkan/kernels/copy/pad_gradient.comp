#version 460
// pad_gradient: the gradient of a pad that reflects or replicates.
//
// Work:      a thread to an element, as in plan/repeats.h.
// Requires:  kUnroll of 1.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/reducers.glsl"
#include "backend/vulkan/kernels/common/walk.glsl"

const uint kSize = SIZE_OF(kType);
const uint kWide = kType == kFloat64 ? kFloat64 : kFloat32;

void main() {
  if (own_step(0, 1) >= walk.count) return;
  const i64vec4 place = locate(own_step(0, 1));
  ivec3 own, padded, back, forth, first, last;
  i64vec3 pitch;
  UNROLLED for (uint d = 0; d < kPaddedAxes; ++d) {
    const PaddedAxis axis = args.axes[d];
    const int at = int(place[kCoordinates] >> axis.shift) & axis.mask;
    const int left = axis.extent - 1 - at;
    own[d] = at + axis.before;
    padded[d] = axis.padded;
    pitch[d] = axis.stride * int(kSize);
    back[d] = axis.reflects != 0 ? 2 * at : 1;
    forth[d] = axis.reflects != 0 ? 2 * left : 1;
    if (axis.reflects != 0) {
      first[d] = at > 0 && own[d] >= back[d] ? -1 : 0;
      last[d] = left > 0 && own[d] + forth[d] < padded[d] ? 1 : 0;
    } else {
      first[d] = at == 0 ? min(-own[d], 0) : 0;
      last[d] = left == 0 ? max(padded[d] - 1 - own[d], 0) : 0;
    }
  }

  uvec4 sum = uvec4(0);
  ROLLED for (ivec3 repeat = first; repeat.z <= last.z;) {
    const ivec3 distance = repeat * mix(forth, back, lessThan(repeat, ivec3(0)));
    if (all(lessThan(uvec3(own + distance), uvec3(padded)))) {
      const i64vec3 bytes = distance * pitch;
      const uvec4 term = load(place[kSrc] + bytes.x + bytes.y + bytes.z, kSize);
      sum = add_reals(kWide, sum, convert(kWide, kType, term));
    }
    if (++repeat.x > last.x) repeat.xy = ivec2(first.x, repeat.y + 1);
    if (repeat.y > last.y) repeat.yz = ivec2(first.y, repeat.z + 1);
  }
  store(place[kDst], kSize, convert(kType, kWide, sum));
}
