#include "gpu/reduce.h"

#include "vulkan/families.h"
#include "vulkan/group_args.h"
#include "vulkan/index_args.h"
#include "vulkan/strategies.h"

namespace strew::vulkan {
namespace {

Kernel kernel_for(const ReductionPlan& plan, Feed feed, int width, const Limits& limits) {
  const bool is_first = feed != Feed::Pieces;
  const DType values = gpu::element_type(plan, is_first ? kValues : kTable);
  // More threads hide the latency better than more loads in each, which cost registers.
  const int term_bytes = width * (is_first ? size_of(values) : gpu::total_size(plan));
  const int unroll = term_bytes > kWidestWord ? 2 : unroll_for(term_bytes, limits);
  return {"reduce_pieces",
          {plan.options.reduce, gpu::element_type(plan, kTable), values, width, feed,
           plan.has_winners(), is_first && plan.alpha, is_first && plan.weights,
           is_first && plan.rows ? plan.rows.data.dtype : DType::Bits8, unroll},
          variant_for(plan, limits)};
}

}  // namespace

void reduce_pieces(const ReductionPlan& plan, const gpu::ReductionSlab& slab, Feed feed,
                   const gpu::Level& level, const gpu::Level& next, Queue& queue) {
  Steps steps(slab.packs);
  steps.hide_rank();
  const int winner_size = size_of(DType::Int64);
  kernels::ReduceArgs args{
      .pieces = piece_args(level, next, steps.count(), plan.table.bound, queue),
      .values = value_args(plan),
      .table_stride = plan.table.stride * size_of(plan.dtype()),
      .row_stride = plan.entries.stride[kValues] * plan.lanes.operands[kValues].size(),
      .source = table_args(plan.source, 0, queue),
      .rows = address_of(plan.rows.at(0)),
      .rows_stride = plan.rows.stride * plan.rows.data.size(),
      .weights = address_of(plan.weights.at(0)),
      .weights_stride = plan.weights.stride * plan.weights.data.size(),
      .winner_stride = plan.winner_stride * winner_size,
      .winner_column_stride = slab.winner_stride * winner_size};
  args.pieces.group_mask = plan.group_mask;
  launch(kernel_for(plan, feed, slab.width, queue.limits()), workgroups_for(args.pieces, steps),
         args, &steps, queue);
}

void reduce(const ReductionPlan& plan, Queue& queue) { gpu::reduce(plan, queue); }

}  // namespace strew::vulkan
