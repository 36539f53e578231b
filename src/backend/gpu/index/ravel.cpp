#include "backend/gpu/families.h"
#include "backend/gpu/index/arguments.h"

namespace strew::gpu {

void ravel(const RavelPlan& plan, Queue& queue) {
  const Operand& index = plan.walk.operands[kIndex];
  const int unroll = queue.limits().unroll_for(index.size());
  const kernels::IndexRavel kernel{.offset_type = plan.walk.operands[kValues].dtype,
                                   .index_type = index.dtype,
                                   .unroll = unroll,
                                   .adds = !plan.origin,
                                   .divides = plan.divides()};
  const kernels::RavelArgs args{.axis = table_args(plan.axis, queue),
                                .origin = plan.origin.value_or(0),
                                .divisor = plan.divisor,
                                .extent = plan.extent};
  for_each_launch(plan.walk, queue, [&](const Walk& walk) {
    queue.launch({kernel, grid_for(walk, unroll), args, {walk}});
  });
}

}  // namespace strew::gpu
