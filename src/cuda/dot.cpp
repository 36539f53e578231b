#include "gpu/dot.h"

#include "cuda/families.h"
#include "cuda/group_args.h"

namespace strew::cuda {

void dot(const DotPlan& plan, Queue& queue) {
  using kernels::kDotUnroll;
  using kernels::kThreads;
  const gpu::DotTeams teams(plan, kThreads);
  const Offsets& step = plan.columns.axes[0].stride;
  const Offsets& head = plan.heads.stride;
  const kernels::DotArgs args{.members = plan.groups.members,
                              .entries = static_cast<u32>(plan.groups.entries),
                              .groups = static_cast<u32>(plan.groups.size),
                              .rows = row_list(plan.rows, plan.source, queue),
                              .values = plan.columns.operands[kValues].at(),
                              .table = plan.columns.operands[kTable].at(),
                              .out = plan.out.at(0),
                              .table_stride = plan.table_stride,
                              .out_stride = plan.out.stride,
                              .packs = teams.packs,
                              .value_step = step[kValues] * teams.width,
                              .table_step = step[kTable] * teams.width,
                              .heads = plan.heads.extent,
                              .head_stride = {head[kValues], head[kIndex], head[kTable]},
                              .team = {floor_log2(teams.members), 0}};
  const int summary_bytes = kDotUnroll * size_of(wide_dtype(plan.dtype()));
  const int64_t count = ceil_div(plan.groups.entries, kDotUnroll) * plan.heads.extent;
  const Grid grid{.blocks = ceil_div(count, kThreads / teams.members),
                  .shared_bytes = (kThreads / kernels::kWarp + 1) * summary_bytes};
  queue.launch({"dot_rows", {plan.dtype(), teams.width}}, grid, &args, {});
}

}  // namespace strew::cuda
