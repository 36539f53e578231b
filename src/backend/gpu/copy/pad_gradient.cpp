#include "backend/gpu/families.h"
#include "backend/gpu/kernels/copy.h"
#include "backend/gpu/variants.h"

namespace strew::gpu {

void pad_gradient(const PadGradientPlan& plan, Queue& queue) {
  const int unroll = unroll_long(queue.limits().unroll_for(kWidestWord), queue);
  const kernels::PadGradient kernel{
      .type = plan.dtype(),
      .unroll = unroll,
      .variant = variant_for("pad_backward", {plan.dtype()}, queue.limits())};
  kernels::PadGradientArgs args{};
  std::ranges::copy(plan.axes, args.axes);
  for_each_launch(plan.walk, queue, [&](const Walk& walk) {
    Grid grid = grid_for(walk, unroll);
    for (const PaddedAxis& axis : plan.axes) grid.depth *= std::max(axis.padded / axis.extent, 1);
    queue.launch({kernel, grid, args, {walk}});
  });
}

}  // namespace strew::gpu
