#include "cuda/families.h"
#include "cuda/kernels/copy_arguments.h"
#include "cuda/steps.h"

namespace strew::cuda {

void fill(const FillPlan& plan, Queue& queue) {
  const Walk& walk = plan.walk;
  const Operand x = walk.operands[kDst];
  if (walk.is_packed(kDst) && plan.pattern == plan.pattern.repeated(1)) {
    queue.set_bytes(x.at(), plan.pattern.as<uint8_t>(), walk.count() * x.size());
    return;
  }
  const auto [count, row, steps] = cut_into_slots(walk, kWidestWord / x.size());
  const kernels::FillArgs args{plan.pattern.as<kernels::Word128>(), row};
  queue.launch({"fill_rows", {x.dtype, count, steps.type()}},
               steps.grid(kernels::unroll_for(x.size() * count)), &args, steps.encoded());
}

}  // namespace strew::cuda
