#include "gpu/softmax_groups.h"

#include "cuda/families.h"
#include "cuda/group_args.h"
#include "cuda/steps.h"

namespace strew::cuda {
namespace {

void run_slab(const GroupSoftmaxPlan& plan, const gpu::SoftmaxSlab& slab, const gpu::Levels& levels,
              std::byte* scratch, Queue& queue) {
  const SoftmaxForm form = plan.form;
  const int size = size_of(plan.dtype());
  const Steps packs(slab.packs);
  kernels::GroupSoftmaxArgs args{.pieces = {},
                                 .input_pitch = plan.along.stride[kInput] * size,
                                 .saved_pitch = plan.along.stride[kSaved] * size,
                                 .labels = plan.groups.labels,
                                 .forms = slab.summaries,
                                 .packs = static_cast<u32>(packs.count()),
                                 .pack_bits = slab.pack_bits,
                                 .safe = form.safe};
  const auto summarise = [&](const gpu::Level& level, const gpu::Level& next) {
    args.pieces = piece_args(level, next, packs.count(), plan.groups.size, queue);
    queue.launch({"softmax_pieces",
                  {form.log, form.backward, plan.dtype(), slab.width, level.totals != nullptr,
                   packs.type()}},
                 grid_for(args.pieces, packs.count()), &args, packs.encoded());
  };
  levels.for_each(plan.groups.members, packs.count() * slab.width, scratch, std::cref(summarise));

  const Steps cells(slab.cells);
  queue.launch(
      {"softmax_spread", {form.log, form.backward, plan.dtype(), slab.width, cells.type()}},
      cells.grid(kernels::kSpreadUnroll), &args, cells.encoded());
}

}  // namespace

void softmax_groups(const GroupSoftmaxPlan& plan, Queue& queue) {
  const gpu::SoftmaxSlabs slabs(plan);
  const gpu::Levels& levels = slabs.levels();
  const Scratch scratch = queue.scratch(slabs.bytes());
  if (levels.member_bytes > 0) queue.set_bytes(scratch.data(), 0xff, levels.member_bytes);
  const auto run = [&](const gpu::SoftmaxSlab& slab) {
    run_slab(plan, slab, levels, scratch.data(), queue);
  };
  slabs.for_each(scratch.data(), kWidestWord, std::cref(run));
}

}  // namespace strew::cuda
