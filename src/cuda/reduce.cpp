#include "cuda/families.h"
#include "cuda/group_args.h"
#include "cuda/steps.h"
#include "cuda/strategies.h"
#include "gpu/scatter.h"

namespace strew::cuda {
namespace {

kernels::ReduceArgs reduce_args(const ReductionPlan& plan, const Queue& queue) {
  return {.pieces = {},
          .table_pitch = plan.table.stride * size_of(plan.dtype()),
          .row_pitch = plan.entries.stride[kValues] * plan.lanes.operands[kValues].size(),
          .values = value_args(plan),
          .include_self = plan.options.include_self,
          .mean = plan.options.reduce == Reduce::Mean,
          .rows = row_list(plan.rows, plan.source, queue),
          .weights = plan.weights.at(0),
          .weights_stride = plan.weights.stride,
          .winner_stride = plan.winner_stride,
          .winner_column_stride = 0};
}

}  // namespace

void reduce_members(const ReductionPlan& plan, Feed first_feed, std::byte* scratch, Queue& queue) {
  const gpu::Levels levels(plan);
  if (levels.member_bytes > 0) queue.set_bytes(scratch, 0xff, levels.member_bytes);

  for_each_piece(plan.lanes, levels.lanes, [&](Walk slab) {
    kernels::ReduceArgs args = reduce_args(plan, queue);
    args.winner_column_stride = slab.axes[0].stride[kWinners];
    const int width = gpu::pack_width(plan, slab);
    slab.vectorise(width);
    slab.merge();
    const Steps steps(slab);

    const auto run = [&](const gpu::Level& level, const gpu::Level& next) {
      const Feed feed = level.totals == nullptr ? first_feed : Feed::Pieces;
      const DType values = gpu::element_type(plan, feed == Feed::Pieces ? kTable : kValues);
      args.pieces = piece_args(level, next, steps.count(), plan.table.bound, queue);
      args.pieces.group_mask = plan.group_mask;
      queue.launch({"reduce_pieces",
                    {plan.options.reduce, gpu::element_type(plan, kTable), values, width,
                     static_cast<int>(feed), plan.has_winners(), steps.type()}},
                   grid_for(args.pieces, steps.count()), &args, steps.encoded());
    };
    levels.for_each(plan.members, steps.count() * width, scratch, std::cref(run));
  });
}

void reduce(const ReductionPlan& plan, Queue& queue) { gpu::reduce(plan, queue); }

}  // namespace strew::cuda
