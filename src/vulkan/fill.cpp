#include "vulkan/families.h"
#include "vulkan/rows.h"

namespace strew::vulkan {

void fill(const FillPlan& plan, Queue& queue) {
  for_each_launch(plan.walk, [&](const Walk& walk) {
    const int size = walk.operands[kDst].size();
    const Slots slots(walk, kWidestWord / size);
    const int unroll = tune("FUNROLL", unroll_for(size * slots.count, queue.limits()));
    const kernels::FillArgs args{plan.pattern.as<kernels::Bits>(), slots.row};
    launch({"fill_rows", {size, slots.count, slots.ragged, unroll, slots.prefetches()}},
           slots.steps.workgroups(unroll), args, &slots.steps, queue);
  });
}

}  // namespace strew::vulkan
