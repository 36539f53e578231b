#version 460
// loss_gradient: the gradient of each label's element.
//
// Work:      a thread to a label. With kWritesZeros it writes every class.
// Requires:  otherwise, a gradient of zeros.
// Result:    a bad label counts as ignored.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/number.glsl"
#include "backend/vulkan/kernels/loss/labels.glsl"

void main() {
  const uint step = own_step(0, 1);
  if (step >= walk.count) return;
  const i64vec4 at = locate(step);
  const int64_t label = load_integer(at[kIndex], kIndexType);
  const bool is_class = is_below(label, args.classes.bound);
  const bool counts = is_class && !is_ignored(args.classes, label);

  uvec4 own = uvec4(0);
  if (counts) {
    uvec4 grad = load_wide(at[kValues]);
    if (args.is_mean) {
      const uvec4 total = load_wide(args.total_weight);
      const bool is_infinite = kType == kFloat16 && (total.x & ~kSign) == kInfinity;
      grad =
          over_total(grad, is_infinite && args.wide_total != 0 ? load(args.wide_total, 4) : total);
    }
    own = rounded(kType, multiply_reals(kWide, negated(grad), weight_of(args, label)));
  }
  const int64_t pitch = class_pitch(args.classes);
  if (kWritesZeros) {
    ROLLED for (uint c = 0; c < uint(args.classes.bound); ++c) {
      store(at[kTable] + int64_t(c) * pitch, kSize, int64_t(c) == label ? own : uvec4(0));
    }
  } else if (counts) {
    store(at[kTable] + label * pitch, kSize, own);
  }
  if (!is_class && !is_ignored(args.classes, label)) report(args.classes, label, at[kPosition]);
}
