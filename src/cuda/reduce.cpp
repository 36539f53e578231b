#include "gpu/reduce.h"

#include "cuda/families.h"
#include "cuda/group_args.h"
#include "cuda/steps.h"
#include "cuda/strategies.h"

namespace strew::cuda {

void reduce_pieces(const ReductionPlan& plan, const gpu::ReductionSlab& slab, Feed feed,
                   const gpu::Level& level, const gpu::Level& next, Queue& queue) {
  const Steps steps(slab.packs);
  kernels::ReduceArgs args{
      .pieces = piece_args(level, next, steps.count(), plan.table.bound, queue),
      .table_pitch = plan.table.stride * size_of(plan.dtype()),
      .row_pitch = plan.entries.stride[kValues] * plan.lanes.operands[kValues].size(),
      .values = value_args(plan),
      .include_self = plan.options.include_self,
      .mean = plan.options.reduce == Reduce::Mean,
      .rows = row_list(plan.rows, plan.source, queue),
      .weights = plan.weights.at(0),
      .weights_stride = plan.weights.stride,
      .winner_stride = plan.winner_stride,
      .winner_column_stride = slab.winner_stride};
  args.pieces.group_mask = plan.group_mask;
  const DType values = gpu::element_type(plan, feed == Feed::Pieces ? kTable : kValues);
  queue.launch({"reduce_pieces",
                {plan.options.reduce, gpu::element_type(plan, kTable), values, slab.width,
                 static_cast<int>(feed), plan.has_winners(), steps.type()}},
               grid_for(args.pieces, steps.count()), &args, steps.encoded());
}

void reduce(const ReductionPlan& plan, Queue& queue) { gpu::reduce(plan, queue); }

}  // namespace strew::cuda
