#include "ops/checks.h"

namespace strew {
namespace {

void check_dtypes(const Checks& check, SoftmaxForm form, DType out, Named input) {
  const DType in = input.view.dtype();
  if (!is_floating(in)) {
    fail<DTypeError>("{}: {} is {}; it must be float16, bfloat16, float32 or float64", check.op(),
                     input.name, in);
  }
  if (out == in || (form.backward ? wide_dtype(out) == in : wide_dtype(in) == out)) return;
  fail<DTypeError>("{}: out is {}, but {} is {}; they must have one dtype, or {}", check.op(), out,
                   input.name, in,
                   form.backward ? "go from float32 to 16 bits" : "go from 16 bits to float32");
}

void run_softmax(const char* op, SoftmaxForm form, const View& out, Named input, Named saved,
                 int dim, const Stream& stream) {
  const Checks check{op, stream};
  check.usable({"out", out});
  check.no_self_overlap({"out", out});
  check_dtypes(check, form, out.dtype(), input);
  check.same_dtype(input, saved);
  for (const Named& in : {input, saved}) {
    check.usable(in);
    check.same_shape({"out", out}, in);
    check.identical_or_disjoint({"out", out}, in);
  }
  dim = check.dim(dim, out);
  if (out.empty()) return;

  backend_of(stream).softmax(plan_softmax(form, out, input.view, saved.view, dim), stream);
}

}  // namespace

void softmax(const View& out, const ConstView& x, int dim, const Stream& stream) {
  run_softmax("softmax", {.log = false, .backward = false}, out, {"x", x}, {"x", x}, dim, stream);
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

}  // namespace strew
