#include "core/arithmetic.h"
#include "cuda/families.h"
#include "cuda/index_args.h"
#include "cuda/kernels/group_arguments.h"
#include "cuda/steps.h"
#include "cuda/strategies.h"
#include "gpu/scatter.h"

namespace strew::cuda {
namespace {

kernels::ReduceArgs reduce_args(const ReductionPlan& plan, const Queue& queue) {
  return {
      .level = {},
      .next = {const_cast<Member*>(plan.members), nullptr, static_cast<u32>(plan.entries.extent)},
      .span = 0,
      .group_mask = plan.group_mask,
      .groups = static_cast<u32>(plan.table.bound),
      .table_pitch = plan.table.stride * size_of(plan.dtype()),
      .row_pitch = plan.entries.stride[kValues] * plan.lanes.operands[kValues].size(),
      .values = value_args(plan),
      .include_self = plan.options.include_self,
      .mean = plan.options.reduce == Reduce::Mean,
      .source = table_args(plan.source, queue),
      .rows = plan.rows.at(0),
      .rows_stride = plan.rows.stride,
      .rows_are_long = plan.rows.data.dtype == DType::Int64,
      .weights = plan.weights.at(0),
      .weights_stride = plan.weights.stride,
      .winner_stride = plan.winner_stride,
      .winner_column_stride = 0};
}

}  // namespace

void reduce_members(const ReductionPlan& plan, Feed first_feed, std::byte* scratch, Queue& queue) {
  const int64_t lists = plan.index_lanes();
  const gpu::Levels levels(plan);
  if (levels.terms > 0) queue.set_bytes(scratch, 0xff, levels.member_bytes);

  for_each_piece(plan.lanes, levels.lanes, [&](Walk slab) {
    kernels::ReduceArgs args = reduce_args(plan, queue);
    args.winner_column_stride = slab.axes[0].stride[kWinners];
    const int64_t slab_bytes = slab.count() * levels.total_bytes;
    const int width = gpu::pack_width(plan, slab);
    slab.vectorise(width);
    slab.merge();
    const Steps steps(slab);

    Feed feed = first_feed;
    for (int64_t used = 0; args.next.count > 0; used += args.next.count) {
      args.level = args.next;
      args.next = {reinterpret_cast<Member*>(scratch) + lists * used,
                   scratch + levels.member_bytes + used * slab_bytes,
                   static_cast<u32>(gpu::terms_above(args.level.count))};
      args.span = gpu::span_for(steps.count(), args.level.count, queue.limits().multiprocessors);
      const DType values = gpu::element_type(plan, feed == Feed::Pieces ? kTable : kValues);
      queue.launch(
          {"reduce_pieces",
           {plan.options.reduce, gpu::element_type(plan, kTable), values, width,
            static_cast<int>(feed), plan.has_winners(), steps.type()}},
          {ceil_div(steps.count() * ceil_div(args.level.count, args.span), kernels::kThreads)},
          &args, steps.encoded());
      feed = Feed::Pieces;
    }
  });
}

void reduce(const ReductionPlan& plan, Queue& queue) { gpu::reduce(plan, queue); }

}  // namespace strew::cuda
