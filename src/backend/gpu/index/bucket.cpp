#include "backend/gpu/families.h"
#include "backend/gpu/kernels/index.h"
#include "backend/gpu/variants.h"

namespace strew::gpu {

void bucket(const BucketPlan& plan, Queue& queue) {
  const Operand& x = plan.walk.operands[kSrc];
  const int unroll = queue.limits().unroll_for(x.size());
  const kernels::IndexBucket kernel{.bin_type = plan.walk.operands[kDst].dtype,
                                    .type = x.dtype,
                                    .unroll = unroll,
                                    .variant = variant_for("histogram", {x.dtype}, queue.limits())};
  const kernels::BucketArgs args{plan.low.as<kernels::Bits>(), plan.high.as<kernels::Bits>(),
                                 static_cast<i32>(plan.bins)};
  queue.launch({kernel, grid_for(plan.walk, unroll), args, {plan.walk}});
}

}  // namespace strew::gpu
