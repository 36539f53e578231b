#include "plan/softmax.h"

namespace strew {

SoftmaxPlan plan_softmax(SoftmaxForm form, const View& out, const ConstView& input,
                         const ConstView& saved, int dim) {
  SoftmaxPlan plan;
  plan.lines.operands = {Operand(out), Operand(input), Operand(saved)};
  plan.along = kUnitAxis;
  plan.form = form;
  for (int d = out.rank(); d-- > 0;) {
    const Axis axis{out.size(d), {out.stride(d), input.stride(d), saved.stride(d)}};
    if (d != dim) {
      plan.lines.add(axis);
    } else if (axis.extent > 1) {
      plan.along = axis;
    }
  }
  plan.lines.simplify();
  return plan;
}

}  // namespace strew
