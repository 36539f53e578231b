#include "cuda/accumulate.h"

#include "cuda/steps.h"
#include "cuda/table.h"

namespace strew::cuda {
namespace {

// Since sm_90, one request adds four float32.
int atomic_width(const ScatterPlan& plan, const Walk& walk, const Limits& limits) {
  constexpr int kWidth = 4;
  return plan.sums() && plan.dtype() == DType::Float32 && limits.architecture >= 90 &&
                 walk.widest_vector({kValues, kTable}, plan.table.stride) == kWidth
             ? kWidth
             : 1;
}

}  // namespace

void accumulate(const ScatterPlan& plan, Window window, Queue& queue) {
  if (window.size == plan.table.bound && bincount_shared(plan, queue)) return;

  const bool moves_words = plan.options.reduce == Reduce::Set && !plan.conjugate;
  auto [walk, table] = moves_words ? plan_words(plan) : WordPlan{plan.flatten(), plan.table};
  const int width = moves_words ? 1 : atomic_width(plan, walk, queue.limits());
  walk.vectorise(width);
  walk.merge();

  const kernels::ScatterArgs args{
      .table = table_args(table, queue),
      .window_start = window.start,
      .window_size = window.size,
      .constant = plan.constant.value_or(Value{}).as<kernels::Word128>(),
      .alpha = plan.alpha.value_or(Value{}).as<kernels::Word128>(),
      .has_alpha = plan.alpha.has_value(),
      .conjugate = plan.conjugate};
  table.bound = window.size;
  const Steps steps(walk, table.reach());
  const auto& operands = walk.operands;
  queue.launch({"scatter_atomic",
                {plan.options.reduce, operands[kTable].dtype, operands[kValues].dtype,
                 operands[kIndex].dtype, width, steps.type()}},
               steps.grid(kernels::unroll_for(operands[kValues].size() * width)), &args,
               steps.encoded());
}

}  // namespace strew::cuda
