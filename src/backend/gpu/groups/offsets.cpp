// From lengths to offsets, and from offsets to each entry's group.
#include "backend/gpu/families.h"

namespace strew::gpu {

void scan(const ScanPlan& plan, Queue& queue) {
  const Operand lengths = plan.list.operands[kIndex];
  const int64_t count = plan.list.count();
  const int64_t stretches = stretches_in(count);
  const Scratch sums = queue.scratch(stretches > 1 ? stretches * sizeof(i64) : 0);
  const kernels::ScanArgs args{.table = table_args(plan.table, queue),
                               .lengths = lengths.at(),
                               .stride = plan.list.axes[0].stride[kIndex],
                               .count = count,
                               .stretch = stretch_of(count),
                               .sums = sums.data<i64>(),
                               .offsets = reinterpret_cast<i64*>(plan.offsets),
                               .has_total = plan.has_total};
  const Grid grid{.blocks = stretches,
                  .depth = (stretch_of(count) + kMostStretches) / kernels::kThreads};
  if (stretches > 1) queue.launch({kernels::ScanLengths{lengths.dtype, false}, grid, args});
  queue.launch({kernels::ScanLengths{lengths.dtype, true}, grid, args});
}

void group_offsets(const GroupPlan& plan, Queue& queue) {
  const Operand offsets = plan.list.operands[kIndex];
  const kernels::GroupOffsetsArgs args{.table = table_args(plan.table, queue),
                                       .offsets = offsets.at(),
                                       .offsets_stride = plan.list.axes[0].stride[kIndex],
                                       .members = plan.members,
                                       .labels = plan.labels.at(),
                                       .count = plan.count};
  const int unroll = queue.limits().unroll_for(sizeof(Member));
  const Grid grid{ceil_div(std::max(plan.count, plan.list.count()), kernels::kThreads * unroll)};
  queue.launch({kernels::GroupOffsets{offsets.dtype, plan.labels.dtype, unroll}, grid, args});
}

}  // namespace strew::gpu
