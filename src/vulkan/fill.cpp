#include "vulkan/families.h"
#include "vulkan/slots.h"

namespace strew::vulkan {

void fill(const FillPlan& plan, Queue& queue) {
  for_each_launch(plan.walk, [&](const Walk& walk) {
    const int size = walk.operands[kDst].size();
    const Slots slots(walk, kWidestWord / size);
    const int unroll = unroll_for(size * slots.count, queue.limits());
    const kernels::FillArgs args{plan.pattern.as<kernels::Bits>(), slots.row_length};
    launch({"fill_rows", {size, slots.count, slots.ragged, unroll}}, slots.steps.workgroups(unroll),
           args, &slots.steps, queue);
  });
}

}  // namespace strew::vulkan
