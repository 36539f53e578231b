#include "backend/gpu/kernels/loss.h"

#include "backend/gpu/families.h"
#include "backend/gpu/index/arguments.h"
#include "backend/gpu/variants.h"

namespace strew::gpu {
namespace {

kernels::LabelArgs label_args(const LossGradientPlan& plan, const Queue& queue) {
  return {.classes = table_args(plan.classes, queue),
          .weights = plan.weights.at(0),
          .weights_stride = plan.weights.stride,
          .total_weight = plan.total_weight,
          .wide_total = plan.wide_total,
          .is_mean = plan.reduction == LossReduction::Mean};
}

}  // namespace

void loss(const LossPlan& plan, Queue& queue) {
  const Limits& limits = queue.limits();
  const Teams block{.members = kernels::kThreads};
  const int unroll = limits.unroll_for(sizeof(i64));
  const kernels::LossTerms terms{.type = plan.dtype(),
                                 .index_type = plan.walk.operands[kIndex].dtype,
                                 .unroll = unroll,
                                 .reduces = plan.reduces(),
                                 .exchanges = block.exchanges(limits),
                                 .variant = variant_for("nll_loss", {plan.dtype()}, limits)};
  int64_t blocks = 0;
  for_each_launch(plan.walk, queue,
                  [&](const Walk& walk) { blocks += grid_for(walk, unroll).blocks; });
  const bool merges = plan.reduces() && blocks > 1;
  const int sum_bytes = 2 * size_of(wide_dtype(plan.dtype()));
  const int shared_bytes = block.shared_bytes(sum_bytes, 1, limits);
  const Scratch sums = queue.scratch(merges ? blocks * sum_bytes : 0);
  const auto args_from = [&](int64_t first) -> kernels::LossArgs {
    return {label_args({plan}, queue), plan.walk.operands[kValues].at(),
            merges ? sums.data() + first * sum_bytes : nullptr, blocks, block.shape()};
  };

  int64_t first = 0;
  for_each_launch(plan.walk, queue, [&](const Walk& walk) {
    const Grid grid{.blocks = grid_for(walk, unroll).blocks, .shared_bytes = shared_bytes};
    queue.launch({terms, grid, args_from(first), {walk}});
    first += grid.blocks;
  });
  if (!merges) return;
  const kernels::LossTotal total{terms.type, terms.exchanges, terms.variant};
  const Grid grid{
      .blocks = 1, .shared_bytes = shared_bytes, .depth = ceil_div(blocks, block.threads)};
  queue.launch({total, grid, args_from(0)});
}

void loss_gradient(const LossGradientPlan& plan, Queue& queue) {
  const kernels::LossGradient kernel{
      .type = plan.dtype(),
      .index_type = plan.walk.operands[kIndex].dtype,
      .writes_zeros = plan.writes_zeros(),
      .variant = variant_for("nll_loss_backward", {plan.dtype()}, queue.limits())};
  for_each_launch(plan.walk, queue, [&](const Walk& walk) {
    Grid grid = grid_for(walk, 1);
    if (plan.writes_zeros()) grid.depth += plan.classes.bound;
    queue.launch({kernel, grid, label_args(plan, queue), {walk}});
  });
}

}  // namespace strew::gpu
