#include "plan/loss.h"

#include <limits>

#include "ops/checks.h"
#include "plan/broadcast.h"

namespace strew {
namespace {

// `table` is `x` or its gradient, and `losses` the result or its gradient. Returns `dim`, wrapped.
int check_loss(const Checks& check, Named losses, const ConstView& total_weight, Named table,
               int dim, const ConstView& labels, const LossOptions& options) {
  const Named total{"total_weight", total_weight};
  for (const Named x : {table, losses, total}) {
    check.usable(x);
    check.same_dtype(table, x);
  }
  check.floating(table);
  check.usable({"labels", labels});
  check.index_dtype({"labels", labels});
  if (options.reduction > LossReduction::Sum) {
    fail<ValueError>("{}: reduction is {}, which is no LossReduction", check.op(),
                     static_cast<int>(options.reduction));
  }
  dim = check.dim(dim, table.view);
  Extents shape(table.view.shape());
  if (table.view.rank() > 0) shape.erase(dim);
  if (table.view.rank() == 0 || labels.shape() != shape.ints()) {
    fail<ShapeError>("{}: labels is {} and {} is {}; they must differ only by dim {}", check.op(),
                     labels.shape(), table.name, table.view.shape(), dim);
  }
  const Ints wanted = options.reduction == LossReduction::None ? labels.shape() : Ints{};
  if (losses.view.shape() != wanted || total_weight.rank() != 0) {
    fail<ShapeError>("{}: {} is {} and total_weight is {}; they must be {} and []", check.op(),
                     losses.name, losses.view.shape(), total_weight.shape(), wanted);
  }
  if (options.weights) {
    check.list({"weights", *options.weights});
    check.same_dtype(table, {"weights", *options.weights});
    if (options.weights->count() != table.view.size(dim)) {
      fail<ShapeError>("{}: weights is {}; it must have one for each of {} classes", check.op(),
                       options.weights->shape(), table.view.size(dim));
    }
  }
  return dim;
}

void check_output(const Checks& check, Named out, std::initializer_list<Named> others,
                  const LossOptions& options) {
  check.no_self_overlap(out);
  for (const Named other : others) check.disjoint(out, other);
  if (options.weights) check.disjoint(out, {"weights", *options.weights});
}

// Whether the total weight of a mean may be too large for its dtype.
bool may_overflow(const LossPlan& plan) {
  constexpr int64_t kLargestFloat16 = 65504;
  return plan.dtype() == DType::Float16 && plan.reduction == LossReduction::Mean &&
         (plan.weights || plan.walk.count() > kLargestFloat16);
}

// A zero, a loss, a total weight and each class's weight, in float32. The forward pass over that
// one zero finds the total.
class WideTotal {
 public:
  WideTotal(const LossPlan& given, const LossOptions& options, const Stream& stream)
      : numbers_(DType::Float32, Layout({3 + (given.weights ? given.classes.bound : 0)}), stream) {
    const auto at = [&](int i) { return Operand(Operand(numbers_).at(i), DType::Float32); };
    zero(numbers_, stream);
    LossPlan plan = given;
    plan.walk.operands[kTable] = at(0);
    plan.walk.operands[kValues] = at(1);
    for (Axis& axis : plan.walk.axes) axis.stride[kTable] = 0;
    plan.walk.merge();
    plan.classes.stride = 0;
    plan.total_weight = at(2).at();
    if (options.weights) {
      plan.weights = {at(3), 1};
      copy({at(3).at(), DType::Float32, Layout({plan.classes.bound}), stream.device()},
           *options.weights, stream);
    }
    operators_of(stream).loss(noted(plan), stream);
  }

  const float* data() const { return static_cast<const float*>(numbers_.data()) + 2; }

 private:
  Temporary numbers_;
};

}  // namespace

void nll_loss(const View& out, const View& total_weight, const ConstView& x, int dim,
              const ConstView& labels, const LossOptions& options, const Stream& stream) {
  const Checks check{"nll_loss", stream};
  dim = check_loss(check, {"out", out}, total_weight, {"x", x}, dim, labels, options);
  check_output(check, {"out", out}, {{"x", x}, {"labels", labels}}, options);
  check_output(check, {"total_weight", total_weight}, {{"out", out}, {"x", x}, {"labels", labels}},
               options);

  if (labels.empty() || options.reduction == LossReduction::None) zero(total_weight, stream);
  if (labels.empty()) {
    const bool is_mean = options.reduction == LossReduction::Mean;
    return fill(out, is_mean ? std::numeric_limits<double>::quiet_NaN() : 0, stream);
  }
  operators_of(stream).loss(
      noted(plan_loss(check.op(), out, total_weight, x, dim, labels, options)), stream);
}

void nll_loss_backward(const View& out, const ConstView& grad, const ConstView& total_weight,
                       int dim, const ConstView& labels, const LossOptions& options,
                       const Stream& stream) {
  const Checks check{"nll_loss_backward", stream};
  dim = check_loss(check, {"grad", grad}, total_weight, {"out", out}, dim, labels, options);
  check_output(check, {"out", out},
               {{"grad", grad}, {"total_weight", total_weight}, {"labels", labels}}, options);
  if (labels.empty()) return;

  LossGradientPlan plan{plan_loss(check.op(), grad, total_weight, out, dim, labels, options)};
  std::optional<WideTotal> wide;
  if (may_overflow(plan)) plan.wide_total = wide.emplace(plan, options, stream).data();
  if (!plan.writes_zeros()) zero(out, stream);
  operators_of(stream).loss_gradient(noted(plan), stream);
}

}  // namespace strew
