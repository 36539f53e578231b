#include <climits>

#include "gpu/scatter.h"
#include "vulkan/families.h"
#include "vulkan/index_args.h"
#include "vulkan/strategies.h"

namespace strew::vulkan {
namespace {

kernels::ReduceArgs reduce_args(const ReductionPlan& plan, const Walk& slab, const Queue& queue) {
  const int winner_size = size_of(DType::Int64);
  return {.level = {},
          .next = {address_of(plan.members), 0, plan.entries.extent},
          .values = value_args(plan),
          .table_stride = plan.table.stride * size_of(plan.dtype()),
          .row_stride = plan.entries.stride[kValues] * plan.lanes.operands[kValues].size(),
          .source = table_args(plan.source, 0, queue),
          .rows = address_of(plan.rows.at(0)),
          .rows_stride = plan.rows.stride * plan.rows.data.size(),
          .weights = address_of(plan.weights.at(0)),
          .weights_stride = plan.weights.stride * plan.weights.data.size(),
          .winner_stride = plan.winner_stride * winner_size,
          .winner_column_stride = slab.axes[0].stride[kWinners] * winner_size,
          .span = 0,
          .group_mask = plan.group_mask,
          .groups = static_cast<uint32_t>(plan.table.bound)};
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
  const int64_t lists = plan.index_lanes();
  const gpu::Levels levels(plan);
  if (levels.terms > 0) {
    const View members(scratch, DType::Int8, Layout({levels.member_bytes}));
    fill(plan_fill(members, Value::of(int8_t{-1})), queue);
  }

  for_each_piece(plan.lanes, levels.lanes, [&](Walk slab) {
    kernels::ReduceArgs args = reduce_args(plan, slab, queue);
    const int64_t slab_bytes = slab.count() * levels.total_bytes;
    // An emulation compiles each column slowly, and gains little from more.
    const int width =
        std::min(gpu::pack_width(plan, slab), queue.limits().is_emulated ? 2 : INT_MAX);
    slab.vectorise(width);
    slab.merge();
    Steps steps(slab);
    steps.hide_rank();

    Feed feed = first_feed;
    for (int64_t used = 0; args.next.count > 0; used += args.next.count) {
      args.level = args.next;
      args.next = {address_of(reinterpret_cast<Member*>(scratch) + lists * used),
                   address_of(scratch + levels.member_bytes + used * slab_bytes),
                   gpu::terms_above(args.level.count)};
      args.span = gpu::span_for(steps.count(), args.level.count, queue.limits().cores);
      const int64_t threads = steps.count() * ceil_div(args.level.count, args.span);
      launch(kernel_for(plan, feed, width, queue.limits()),
             ceil_div(threads, kernels::kUsualThreads), args, &steps, queue);
      feed = Feed::Pieces;
    }
  });
}

void reduce(const ReductionPlan& plan, Queue& queue) { gpu::reduce(plan, queue); }

}  // namespace strew::vulkan
