#include "backend/cpu/operators.h"
#include "backend/cpu/runtime/machine.h"
#include "backend/cpu/runtime/threads.h"
#include "plan/repeats.h"

namespace strew::cpu {

void Operators::pad_gradient(const PadGradientPlan& plan, const Stream& stream) {
  const HostKernel kernel("pad_gradient");
  const Walk& walk = plan.walk;
  const auto coordinates = static_cast<int64_t>(walk.operands[kCoordinates].address);
  visit_float(plan.dtype(), [&]<typename T> {
    auto* const out = static_cast<T*>(walk.operands[kDst].at());
    const auto* const grad = static_cast<const T*>(walk.operands[kSrc].at());
    parallel_for(stream, walk.count(), 1.0 * walk.count() * kEntryCost, [&](Range steps) {
      for_each_step(walk, steps.begin, steps.end, [&](const Offsets& at) {
        out[at[kDst]] =
            sum_of_repeats(plan.axes.data(), coordinates + at[kCoordinates], grad, at[kSrc]);
      });
    });
  });
}

}  // namespace strew::cpu
