#include "gpu/softmax_groups.h"

#include "vulkan/families.h"
#include "vulkan/group_args.h"
#include "vulkan/strategies.h"

namespace strew::vulkan {
namespace {

kernels::GroupSoftmaxArgs slab_args(const GroupSoftmaxPlan& plan, const gpu::SoftmaxSlab& slab) {
  const int size = size_of(plan.dtype());
  return {.pieces = {},
          .input_stride = plan.along.stride[kInput] * size,
          .saved_stride = plan.along.stride[kSaved] * size,
          .labels = address_of(plan.groups.labels),
          .summaries = address_of(slab.summaries),
          .packs = static_cast<u32>(slab.packs.count()),
          .pack_bits = static_cast<u32>(slab.pack_bits),
          .safe = plan.form.safe ? 1U : 0U};
}

Variant variant_of(const GroupSoftmaxPlan& plan, const Queue& queue) {
  return variant_for("softmax_groups", {plan.dtype()}, queue.limits());
}

}  // namespace

void softmax_pieces(const GroupSoftmaxPlan& plan, const gpu::SoftmaxSlab& slab,
                    const gpu::Level& level, const gpu::Level& next, Queue& queue) {
  Steps packs(slab.packs);
  packs.hide_rank();
  kernels::GroupSoftmaxArgs args = slab_args(plan, slab);
  args.pieces = piece_args(level, next, packs.count(), plan.groups.size, queue);
  launch({"softmax_pieces",
          {plan.form.log, plan.form.backward, plan.dtype(), slab.width, level.totals != nullptr,
           unroll_for(kWidestWord, queue.limits())},
          variant_of(plan, queue)},
         workgroups_for(args.pieces, packs), args, &packs, queue);
}

void softmax_spread(const GroupSoftmaxPlan& plan, const gpu::SoftmaxSlab& slab, Queue& queue) {
  for_each_launch(slab.cells, [&](const Walk& walk) {
    Steps cells(walk);
    cells.hide_rank();
    launch({"softmax_spread",
            {plan.form.log, plan.form.backward, plan.dtype(), slab.width},
            variant_of(plan, queue)},
           cells.workgroups(1), slab_args(plan, slab), &cells, queue);
  });
}

void softmax_groups(const GroupSoftmaxPlan& plan, Queue& queue) {
  gpu::softmax_groups(plan, queue);
}

}  // namespace strew::vulkan
