#include "plan/staging.h"

#include "cuda/families.h"
#include "cuda/steps.h"
#include "cuda/strategies.h"

namespace strew::cuda {
namespace {

void settle(const ScatterPlan& plan, Walk cells, Queue& queue) {
  cells.merge();
  const int width = cells.widest_vector({kOut, kTotals});
  cells.vectorise(width);
  cells.merge();
  const Steps steps(cells);
  const kernels::SettleArgs args{plan.options.include_self, plan.options.reduce == Reduce::Mean};
  queue.launch({"scatter_settle", {plan.options.reduce, plan.dtype(), width, steps.type()}},
               steps.grid(kernels::unroll_for(cells.operands[kTotals].size() * width)), &args,
               steps.encoded());
}

}  // namespace

void scatter_staged(const ScatterPlan& plan, const Accumulate& accumulate, std::byte* scratch,
                    Queue& queue) {
  const auto run = [&](const Stage& stage) {
    const Window window{stage.first_slot, stage.slots};
    if (stage.counts) {
      queue.set_bytes(stage.cells.operands[kCounts].at(), 0, stage.counted * kCountBytes);
      scatter_atomic(*stage.counts, window, queue);
    }
    fill(stage.clear, queue);
    accumulate(stage.totals, window);
    settle(plan, stage.cells, queue);
  };
  Staging(plan).for_each_stage(scratch, std::cref(run));
}

}  // namespace strew::cuda
