#include "gpu/softmax_groups.h"

#include "vulkan/pieces.h"

namespace strew::vulkan {
namespace {

void run_slab(const GroupSoftmaxPlan& plan, const gpu::SoftmaxSlab& slab, const gpu::Levels& levels,
              std::byte* scratch, Queue& queue) {
  const SoftmaxForm form = plan.form;
  const int size = size_of(plan.dtype());
  const Variant variant = variant_for("softmax_groups", {plan.dtype()}, queue.limits());
  const int unroll = unroll_for(kWidestWord, queue.limits());
  Steps packs(slab.packs);
  packs.hide_rank();
  kernels::GroupSoftmaxArgs args{.pieces = {},
                                 .input_stride = plan.along.stride[kInput] * size,
                                 .saved_stride = plan.along.stride[kSaved] * size,
                                 .labels = address_of(plan.groups.labels),
                                 .summaries = address_of(slab.summaries),
                                 .packs = static_cast<u32>(packs.count()),
                                 .pack_bits = static_cast<u32>(slab.pack_bits),
                                 .safe = form.safe ? 1U : 0U};
  const auto summarise = [&](const gpu::Level& level, const gpu::Level& next) {
    args.pieces = piece_args(level, next, packs.count(), plan.groups.size, queue);
    launch({"softmax_pieces",
            {form.log, form.backward, plan.dtype(), slab.width, level.totals != nullptr, unroll},
            variant},
           workgroups_for(args.pieces, packs), args, &packs, queue);
  };
  levels.for_each(plan.groups.members, packs.count() * slab.width, scratch, std::cref(summarise));

  for_each_launch(slab.cells, [&](const Walk& walk) {
    Steps cells(walk);
    cells.hide_rank();
    launch({"softmax_spread", {form.log, form.backward, plan.dtype(), slab.width}, variant},
           cells.workgroups(1), args, &cells, queue);
  });
}

}  // namespace

void softmax_groups(const GroupSoftmaxPlan& plan, Queue& queue) {
  const gpu::SoftmaxSlabs slabs(plan);
  const Scratch scratch = queue.scratch(slabs.bytes());
  clear_members(slabs.levels(), scratch.data(), queue);
  const auto run = [&](const gpu::SoftmaxSlab& slab) {
    run_slab(plan, slab, slabs.levels(), scratch.data(), queue);
  };
  slabs.for_each(scratch.data(), widest_pack(queue.limits()), std::cref(run));
}

}  // namespace strew::vulkan
