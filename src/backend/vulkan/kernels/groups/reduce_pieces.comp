#version 460
// reduce_pieces: one level of the reduction of sorted members.
//
// Work:      `fold_pieces`, with kCount columns to a thread.
// Requires:  packs above 1 are aligned in the values and the table. Fewer than 2^32 threads.
// Result:    fixed by the members alone. Elements of an empty group are not written.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/groups/totals.glsl"
#include "backend/vulkan/kernels/groups/pieces.glsl"

void main() {
  const uint step = own_step(0, 1) % walk.count;
  lane = locate(step);
  // As in `ReductionPlan`, this counter is the lane's offset into the weights, if there are any.
  fold_pieces(step, args.weights != 0 ? 0l : lane[kIndex]);
  if (bad_position != kNoStep)
    report(args.rows.source, row_at(bad_position), int64_t(bad_position));
}
