#include "plan/copy.h"

#include <cstdlib>

#include "plan/broadcast.h"

namespace strew {

int fastest_source_axis(const Walk& walk) {
  int fastest = 0;
  for (int d = 1; d < walk.axes.size(); ++d) {
    const int64_t step = std::abs(walk.axes[d].stride[kSrc]);
    if (step != 0 && step < std::abs(walk.axes[fastest].stride[kSrc])) fastest = d;
  }
  return fastest;
}

Walk walk_of(const ConstView& dst, const ConstView& src) {
  Walk walk;
  walk.operands = {Operand(dst), Operand(src)};
  for (int d = dst.rank(); d-- > 0;) {
    walk.add({dst.size(d), {dst.stride(d), broadcast_stride(src, d, dst.rank())}});
  }
  walk.merge();
  return walk;
}

CopyPlan plan_copy(const Walk& walk, bool conjugate) {
  CopyPlan plan(walk, conjugate);
  plan.walk.drop_repeats(kDst);
  plan.walk.simplify();

  const bool moves = plan.only_moves();
  if (moves) plan.walk.widen({kDst, kSrc});

  const Axis& inner = plan.walk.axes[0];
  plan.source_axis = fastest_source_axis(plan.walk);
  if (plan.source_axis != 0) {
    plan.pattern = CopyPattern::Transpose;
  } else if (moves && plan.walk.axes.size() == 1 &&
             (inner.extent == 1 || inner.stride == Offsets{1, 1})) {
    plan.pattern = CopyPattern::Dense;
  }
  return plan;
}

FillPlan plan_fill(const View& x, const Value& value) {
  FillPlan plan{walk_of(x, ConstView(nullptr, x.dtype(), {})), value.repeated(size_of(x.dtype()))};
  plan.walk.drop_repeats(kDst);
  plan.walk.simplify();
  plan.walk.widen({kDst});
  return plan;
}

}  // namespace strew
