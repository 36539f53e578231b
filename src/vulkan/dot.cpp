#include "gpu/dot.h"

#include "vulkan/families.h"
#include "vulkan/index_args.h"

namespace strew::vulkan {

void dot(const DotPlan& plan, Queue& queue) {
  using kernels::kUsualThreads;
  constexpr int64_t kWidestRow = kUsualThreads << 15;  // It bounds a thread's work.
  const int64_t products = plan.groups.entries * plan.heads.extent;
  if (plan.columns.count() > kWidestRow || products > INT32_MAX) {
    fail<UnsupportedError>(
        "dot_groups: there are {} products of {} elements; Vulkan's limits are {} and {}", products,
        plan.columns.count(), INT32_MAX, kWidestRow);
  }
  const Limits& limits = queue.limits();
  const gpu::DotTeams teams(plan, kUsualThreads);
  const int size = size_of(plan.dtype());
  const Offsets& step = plan.columns.axes[0].stride;
  const Offsets& head = plan.heads.stride;
  const kernels::DotArgs args{
      .members = address_of(plan.groups.members),
      .source = table_args(plan.source, size, queue),
      .rows = address_of(plan.rows.at(0)),
      .rows_stride = plan.rows.stride * plan.rows.data.size(),
      .values = address_of(plan.columns.operands[kValues].at()),
      .table = address_of(plan.columns.operands[kTable].at()),
      .table_stride = plan.table_stride * size,
      .products = address_of(plan.out.at(0)),
      .product_stride = plan.out.stride * size,
      .value_step = step[kValues] * teams.width * size,
      .table_step = step[kTable] * teams.width * size,
      .head_stride = {head[kValues] * size, head[kIndex] * size, head[kTable] * size},
      .heads = static_cast<u32>(plan.heads.extent),
      .packs = static_cast<u32>(teams.packs),
      .entries = static_cast<u32>(plan.groups.entries),
      .groups = static_cast<u32>(plan.groups.size),
      .members_log2 = static_cast<u32>(floor_log2(teams.members)),
      .spacing_log2 = 0};
  const int unroll = unroll_for(kWidestWord, limits);
  const int exchanges = teams.members > limits.subgroup ? kUsualThreads / limits.subgroup : 1;
  launch({"dot_rows",
          {plan.dtype(), plan.rows.data.dtype, teams.width, unroll, exchanges},
          variant_for("dot_groups", {plan.dtype()}, limits)},
         ceil_div(ceil_div(plan.groups.entries, unroll) * plan.heads.extent,
                  kUsualThreads / teams.members),
         args, nullptr, queue);
}

}  // namespace strew::vulkan
