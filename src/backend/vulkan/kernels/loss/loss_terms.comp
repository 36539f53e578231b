#version 460
// loss_terms: each label's loss, or a workgroup's sums of the losses and the weights.
//
// Work:      a thread loads several labels, and then their elements. A lone workgroup also does the
//            job of loss_total.
// Result:    the same bits for the same walk. A bad label counts as ignored.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/loss/sums.glsl"

void main() {
  const TableArgs classes = args.labels.classes;
  i64vec4 at[kUnroll];
  int64_t labels[kUnroll];
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    at[u] = locate(min(own_step(u, kUnroll), walk.count - 1));
    labels[u] = load_integer(at[u][kIndex], kIndexType);
  }

  // These signs make an ignored label's loss +0.
  uvec4 x[kUnroll];
  uvec4 weights[kUnroll];
  uint bad_step = kNoStep;
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    x[u] = sign_bit(kWide);
    weights[u] = uvec4(0);
    if (own_step(u, kUnroll) >= walk.count || is_ignored(classes, labels[u])) continue;
    if (is_below(labels[u], classes.bound)) {
      x[u] = load_wide(at[u][kTable] + labels[u] * class_pitch(classes));
      weights[u] = weight_of(args.labels, labels[u]);
    } else {
      bad_step = own_step(u, kUnroll);
    }
  }

  summaries[0] = summaries[1] = kNothing;
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    const uvec4 loss = multiply_reals(kWide, negated(x[u]), weights[u]);
    summaries[0].total += number_of(kWide, loss);
    summaries[1].total += number_of(kWide, weights[u]);
    if (!kReduces && own_step(u, kUnroll) < walk.count) {
      store(at[u][kValues], kSize, rounded(kType, loss));
    }
  }
  if (kReduces) {
    merge_in_team();
    if (thread() == 0 && args.sums == 0) write_total();
    if (thread() == 0 && args.sums != 0) {
      UNROLLED for (uint l = 0; l < kLines; ++l) {
        store(place_of(workgroup(), l), kNumberSize, sum_of(l));
      }
    }
  }
  report_step(classes, kIndexType, bad_step);
}
