#include "gpu/softmax_groups.h"

#include "cuda/families.h"
#include "cuda/group_args.h"
#include "cuda/steps.h"
#include "cuda/strategies.h"

namespace strew::cuda {
namespace {

kernels::GroupSoftmaxArgs slab_args(const GroupSoftmaxPlan& plan, const gpu::SoftmaxSlab& slab) {
  const int size = size_of(plan.dtype());
  return {.pieces = {},
          .input_pitch = plan.along.stride[kInput] * size,
          .saved_pitch = plan.along.stride[kSaved] * size,
          .labels = plan.groups.labels,
          .forms = slab.summaries,
          .packs = static_cast<u32>(slab.packs.count()),
          .pack_bits = slab.pack_bits,
          .safe = plan.form.safe};
}

}  // namespace

void softmax_pieces(const GroupSoftmaxPlan& plan, const gpu::SoftmaxSlab& slab,
                    const gpu::Level& level, const gpu::Level& next, Queue& queue) {
  const Steps packs(slab.packs);
  kernels::GroupSoftmaxArgs args = slab_args(plan, slab);
  args.pieces = piece_args(level, next, packs.count(), plan.groups.size, queue);
  queue.launch({"softmax_pieces",
                {plan.form.log, plan.form.backward, plan.dtype(), slab.width,
                 level.totals != nullptr, packs.type()}},
               grid_for(args.pieces, packs.count()), &args, packs.encoded());
}

void softmax_spread(const GroupSoftmaxPlan& plan, const gpu::SoftmaxSlab& slab, Queue& queue) {
  const Steps cells(slab.cells);
  const kernels::GroupSoftmaxArgs args = slab_args(plan, slab);
  queue.launch({"softmax_spread",
                {plan.form.log, plan.form.backward, plan.dtype(), slab.width, cells.type()}},
               cells.grid(kernels::kSpreadUnroll), &args, cells.encoded());
}

void softmax_groups(const GroupSoftmaxPlan& plan, Queue& queue) {
  gpu::softmax_groups(plan, queue);
}

}  // namespace strew::cuda
