#include "gpu/scatter.h"
#include "vulkan/families.h"
#include "vulkan/index_args.h"
#include "vulkan/pieces.h"
#include "vulkan/strategies.h"

namespace strew::vulkan {
namespace {

kernels::ReduceArgs reduce_args(const ReductionPlan& plan, const Walk& slab, const Queue& queue) {
  const int winner_size = size_of(DType::Int64);
  return {.pieces = {},
          .values = value_args(plan),
          .table_stride = plan.table.stride * size_of(plan.dtype()),
          .row_stride = plan.entries.stride[kValues] * plan.lanes.operands[kValues].size(),
          .source = table_args(plan.source, 0, queue),
          .rows = address_of(plan.rows.at(0)),
          .rows_stride = plan.rows.stride * plan.rows.data.size(),
          .weights = address_of(plan.weights.at(0)),
          .weights_stride = plan.weights.stride * plan.weights.data.size(),
          .winner_stride = plan.winner_stride * winner_size,
          .winner_column_stride = slab.axes[0].stride[kWinners] * winner_size};
}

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

void reduce_members(const ReductionPlan& plan, Feed first_feed, std::byte* scratch, Queue& queue) {
  const gpu::Levels levels(plan);
  clear_members(levels, scratch, queue);

  for_each_piece(plan.lanes, levels.lanes, [&](Walk slab) {
    kernels::ReduceArgs args = reduce_args(plan, slab, queue);
    const int width = std::min(gpu::pack_width(plan, slab), widest_pack(queue.limits()));
    slab.vectorise(width);
    slab.merge();
    Steps steps(slab);
    steps.hide_rank();

    const auto run = [&](const gpu::Level& level, const gpu::Level& next) {
      args.pieces = piece_args(level, next, steps.count(), plan.table.bound, queue);
      args.pieces.group_mask = plan.group_mask;
      const Feed feed = level.totals == nullptr ? first_feed : Feed::Pieces;
      launch(kernel_for(plan, feed, width, queue.limits()), workgroups_for(args.pieces, steps),
             args, &steps, queue);
    };
    levels.for_each(plan.members, steps.count() * width, scratch, std::cref(run));
  });
}

void reduce(const ReductionPlan& plan, Queue& queue) { gpu::reduce(plan, queue); }

}  // namespace strew::vulkan
