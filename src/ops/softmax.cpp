#include "ops/checks.h"

namespace strew {
namespace {

void check_dtypes(const Checks& check, SoftmaxForm form, DType out, Named input) {
  const DType in = input.view.dtype();
  check.floating(input);
  if (out == in || (form.backward ? wide_dtype(out) == in : wide_dtype(in) == out)) return;
  fail<DTypeError>("{}: out is {}, but {} is {}; they must have one dtype, or {}", check.op(), out,
                   input.name, in,
                   form.backward ? "go from float32 to 16 bits" : "go from 16 bits to float32");
}

void check_operands(const Checks& check, SoftmaxForm form, const View& out, Named input,
                    Named saved) {
  check.usable({"out", out});
  check.no_self_overlap({"out", out});
  check_dtypes(check, form, out.dtype(), input);
  check.same_dtype(input, saved);
  for (const Named& in : {input, saved}) {
    check.usable(in);
    check.same_shape({"out", out}, in);
    check.identical_or_disjoint({"out", out}, in);
  }
}

void run_softmax(const char* op, SoftmaxForm form, const View& out, Named input, Named saved,
                 int dim, const Stream& stream) {
  const Checks check{op, stream};
  check_operands(check, form, out, input, saved);
  dim = check.dim(dim, out);
  if (out.empty()) return;

  operators_of(stream).softmax(noted(plan_softmax(form, out, input.view, saved.view, dim)), stream);
}

void run_in_groups(const char* op, SoftmaxKind kind, bool backward, const View& out, Named input,
                   Named saved, int dim, const Grouping& grouping, const Stream& stream) {
  const Checks check{op, stream};
  if (kind > SoftmaxKind::Log) {
    fail<ValueError>("{}: {} is not a SoftmaxKind", op, static_cast<int>(kind));
  }
  const SoftmaxForm form{kind == SoftmaxKind::Log, backward,
                         kind == SoftmaxKind::Safe && !backward};
  check.usable({"grouping", grouping.index()});
  check.same_dtype({"out", out}, input);
  check_operands(check, form, out, input, saved);
  dim = check.dim(dim, out);
  if (extent_of(out, dim) != grouping.entries()) {
    fail<ShapeError>("{}: {} is {}; it must have the grouping's {} entries in dim {}", op,
                     input.name, out.shape(), grouping.entries(), dim);
  }
  if (out.empty()) return;

  const GroupSoftmaxPlan plan{plan_softmax(form, out, input.view, saved.view, dim),
                              groups_of(grouping)};
  operators_of(stream).softmax_groups(noted(plan), stream);
}

}  // namespace

void softmax(const View& out, const ConstView& x, int dim, const Stream& stream) {
  run_softmax("softmax", {.log = false, .backward = false}, out, {"x", x}, {"x", x}, dim, stream);
}

void safe_softmax(const View& out, const ConstView& x, int dim, const Stream& stream) {
  run_softmax("safe_softmax", {.log = false, .backward = false, .safe = true}, out, {"x", x},
              {"x", x}, dim, stream);
}

void log_softmax(const View& out, const ConstView& x, int dim, const Stream& stream) {
  run_softmax("log_softmax", {.log = true, .backward = false}, out, {"x", x}, {"x", x}, dim,
              stream);
}

void softmax_backward(const View& out, const ConstView& grad, const ConstView& y, int dim,
                      const Stream& stream) {
  run_softmax("softmax_backward", {.log = false, .backward = true}, out, {"grad", grad}, {"y", y},
              dim, stream);
}

void log_softmax_backward(const View& out, const ConstView& grad, const ConstView& y, int dim,
                          const Stream& stream) {
  run_softmax("log_softmax_backward", {.log = true, .backward = true}, out, {"grad", grad},
              {"y", y}, dim, stream);
}

void softmax_groups(const View& out, int dim, const Grouping& grouping, const ConstView& x,
                    SoftmaxKind kind, const Stream& stream) {
  run_in_groups("softmax_groups", kind, false, out, {"x", x}, {"x", x}, dim, grouping, stream);
}

void softmax_groups_backward(const View& out, int dim, const Grouping& grouping,
                             const ConstView& grad, const ConstView& y, SoftmaxKind kind,
                             const Stream& stream) {
  run_in_groups("softmax_groups_backward", kind, true, out, {"grad", grad}, {"y", y}, dim, grouping,
                stream);
}

}  // namespace strew
