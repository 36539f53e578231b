#include "cuda/families.h"
#include "cuda/index_args.h"
#include "cuda/steps.h"

namespace strew::cuda {

void gather(const WordPlan& plan, Queue& queue) {
  const auto& operands = plan.walk.operands;
  const int size = operands[kValues].size();
  const Steps steps(plan.walk, plan.table.reach());
  const kernels::TableArgs args = table_args(plan.table, queue);
  queue.launch({"gather_words", {bits_dtype(size), operands[kIndex].dtype, steps.type()}},
               steps.grid(kernels::unroll_for(size)), &args, steps.encoded());
}

}  // namespace strew::cuda
