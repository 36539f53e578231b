#include "backend/gpu/families.h"
#include "backend/gpu/groups/reduce.h"
#include "backend/gpu/variants.h"

namespace strew::gpu {
namespace {

// A team takes the packs of a row in turn. Merging it costs about as much as a few packs do, but
// it should read a cache line.
Teams teams_for(int64_t packs) {
  constexpr int64_t kPacksEach = 4;
  constexpr int64_t kFewest = 8;
  const int64_t wanted = std::max(ceil_div(packs, kPacksEach), std::min(packs, kFewest));
  return {.members = static_cast<int>(std::min<int64_t>(ceil_pow2(wanted), kernels::kThreads))};
}

void check_limits(const DotPlan& plan, const Tuning& tuning) {
  const int64_t products = plan.groups.entries * plan.heads.extent;
  if (plan.columns.count() <= tuning.widest_product && products <= tuning.most_products) return;
  fail<UnsupportedError>(
      "dot_groups: there are {} products of {} elements; this GPU's limits are {} and {}", products,
      plan.columns.count(), tuning.most_products, tuning.widest_product);
}

}  // namespace

void dot(const DotPlan& plan, Queue& queue) {
  check_limits(plan, queue.strategies().tuning);
  const Limits& limits = queue.limits();
  const Offsets& column = plan.columns.axes[0].stride;
  const Offsets& head = plan.heads.stride;
  const int width = plan.columns.widest_vector(
      {kValues, kTable}, plan.table_stride | plan.source.stride | head[kValues] | head[kTable]);
  const int64_t packs = plan.columns.count() / width;
  const Teams teams = teams_for(packs);
  const int lines = limits.unroll_for(kWidestWord);

  const kernels::DotRows kernel{.type = plan.dtype(),
                                .count = width,
                                .lines = lines,
                                .rows_type = plan.rows.data.dtype,
                                .exchanges = teams.exchanges(limits),
                                .variant = variant_for("dot_groups", {plan.dtype()}, limits)};
  const Grid grid{
      .blocks = teams.blocks_for(ceil_div(plan.groups.entries, lines) * plan.heads.extent),
      .shared_bytes = teams.shared_bytes(lines * size_of(wide_dtype(plan.dtype())), 1, limits),
      .depth = lines * ceil_div(packs, teams.members)};
  const kernels::DotArgs args{.members = plan.groups.members,
                              .entries = static_cast<u32>(plan.groups.entries),
                              .groups = static_cast<u32>(plan.groups.size),
                              .rows = row_list(plan.rows, plan.source, queue),
                              .values = plan.columns.operands[kValues].at(),
                              .table = plan.columns.operands[kTable].at(),
                              .products = plan.out.at(0),
                              .table_stride = plan.table_stride,
                              .product_stride = plan.out.stride,
                              .packs = packs,
                              .value_stride = column[kValues] * width,
                              .column_stride = column[kTable] * width,
                              .heads = plan.heads.extent,
                              .head_stride = {head[kValues], head[kIndex], head[kTable]},
                              .team = teams.shape()};
  queue.launch({kernel, grid, args});
}

}  // namespace strew::gpu
