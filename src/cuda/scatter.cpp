#include "gpu/scatter.h"

#include "cuda/families.h"
#include "cuda/kernels/group_arguments.h"
#include "cuda/steps.h"
#include "cuda/strategies.h"

namespace strew::cuda {

void scatter_settle(const ScatterPlan& plan, const Walk& packs, int width, Queue& queue) {
  const Steps steps(packs);
  const kernels::SettleArgs args{plan.options.include_self, plan.options.reduce == Reduce::Mean};
  queue.launch({"scatter_settle", {plan.options.reduce, plan.dtype(), width, steps.type()}},
               steps.grid(kernels::unroll_for(packs.operands[kTotals].size() * width)), &args,
               steps.encoded());
}

void scatter(const ScatterPlan& plan, const Start& start, Queue& queue) {
  if (plan.table.bound > 0 && suits_lines(plan, queue.limits())) {
    start();
    scatter_lines(plan, queue);
    return;
  }
  const bool has_atomic = plan.options.reduce != Reduce::Prod || plan.dtype() != DType::Complex128;
  gpu::scatter(plan, start, {has_atomic, queue.limits().l2_bytes, kernels::kTile}, queue);
}

}  // namespace strew::cuda
