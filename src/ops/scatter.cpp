#include "ops/checks.h"
#include "ops/conjugate.h"

namespace strew {
namespace {

// Returns the wrapped dimension.
int check_arguments(const Checks& check, const detail::ScatterCall& call) {
  const Named out{"out", call.out};
  check.usable(out);
  check.usable({"index", call.index});
  const int dim = check.dim(call.dim, call.out);
  check.no_self_overlap(out);
  check.disjoint(out, {"index", call.index});
  if (call.start != nullptr) {
    check.usable({"self", *call.start});
    check.same_dtype(out, {"self", *call.start});
    check.same_shape(out, {"self", *call.start});
  }
  if (call.src != nullptr) {
    check.usable({"src", *call.src});
    check.same_dtype(out, {"src", *call.src});
    check.disjoint(out, {"src", *call.src});
  } else {
    check.numeric(out);
  }

  if (call.whole_slices) {
    check.index_dtype({"index", call.index});
    check.slices_of({"src", *call.src}, out, dim, call.index);
  } else if (!call.index.empty()) {
    check.index_dtype({"index", call.index});
    check.index_within(call.index, out, dim);
    if (call.src != nullptr) check.index_within(call.index, {"src", *call.src});
  }
  return dim;
}

// Nothing for an alpha of 1, which would turn a complex infinity into NaN.
std::optional<Value> check_alpha(const Checks& check, const Scalar& alpha, const View& out) {
  const DType wide = wide_dtype(out.dtype());
  if (is_integral(wide) && !std::holds_alternative<int64_t>(alpha.value())) {
    fail<DTypeError>("{}: out is {}, so alpha must be an integer", check.op(), out.dtype());
  }
  const DType stored = out.dtype() == DType::Bool ? DType::Bool : wide;
  const Value value =
      convert_value(check.scalar("alpha", alpha, out.dtype(), stored), stored, wide);
  if (value == identity_of(Reduce::Prod, wide)) return std::nullopt;
  return convert_value(value, wide, wide, out.is_conjugate());
}

}  // namespace

void detail::scatter(const ScatterCall& call, const Stream& stream) {
  const Checks check{call.op, stream};
  const View& out = call.out;
  const int dim = check_arguments(check, call);
  ScatterOptions options = call.options;
  options.reduce = check.reduction(out, options.reduce);
  std::optional<Value> constant;
  if (call.src == nullptr) constant = check.element("src", call.value, {"out", out});
  const bool scales = call.whole_slices && call.options.reduce == Reduce::Sum;
  const auto alpha = scales ? check_alpha(check, call.value, out) : std::nullopt;
  const auto copy_first = [&](const Stream& on) { copy(out, *call.start, on); };
  const Start start = call.start != nullptr ? Start(std::cref(copy_first), stream) : Start();
  if (call.whole_slices ? call.src->empty() : call.index.empty()) {
    start();
    return;
  }

  const ConstView no_values(nullptr, out.dtype(), {}, out.device(), out.is_conjugate());
  const ConstView& values = call.src != nullptr ? *call.src : no_values;
  ScatterPlan plan{
      plan_index(check.op(), values, call.index, out, dim, call.whole_slices, options.skip_padding),
      options, constant, alpha, conjugates(out, values)};
  plan.promises_order = call.promises_order;
  operators_of(stream).scatter(noted(plan), start, stream);
}

void scatter(const View& out, int dim, const ConstView& index, const ConstView& src,
             const ScatterOptions& options, const Stream& stream) {
  detail::scatter({.out = out, .dim = dim, .index = index, .src = &src, .options = options},
                  stream);
}

void scatter(const View& out, int dim, const ConstView& index, const Scalar& src,
             const ScatterOptions& options, const Stream& stream) {
  detail::scatter({.out = out, .dim = dim, .index = index, .value = src, .options = options},
                  stream);
}

void index_add(const View& out, int dim, const ConstView& index, const ConstView& src,
               const IndexAddOptions& options, const Stream& stream) {
  detail::scatter({.op = "index_add",
                   .out = out,
                   .dim = dim,
                   .index = index,
                   .src = &src,
                   .value = options.alpha,
                   .whole_slices = true,
                   .options = {.reduce = Reduce::Sum,
                               .deterministic = options.deterministic,
                               .skip_padding = options.skip_padding}},
                  stream);
}

}  // namespace strew
