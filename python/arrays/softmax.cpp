// strew.softmax, strew.log_softmax and their backward passes.
#include "call.h"
#include "families.h"
#include "strew/ops.h"

namespace strew::arrays {
namespace {

void bind_forward(nb::module_& module, const char* name, decltype(&softmax) compute,
                  const char* doc) {
  const auto function = [=](nb::handle x, nb::handle dim, nb::handle out) {
    Call call(name);
    const int axis = call("dim", dim).dim();
    const Array* given = call.write_out(out);
    const Array& input = call.read("x", x);
    const Array& result = call.result(given, input.shape(), input.element);
    return call.run([&](const Stream& stream) { compute(result, input, axis, stream); });
  };
  define(module, name, doc, function, any("x"), any("dim") = -1, nb::kw_only(),
         any("out") = nb::none());
}

void bind_backward(nb::module_& module, const char* name, decltype(&softmax_backward) compute,
                   const char* doc) {
  const auto function = [=](nb::handle grad, nb::handle y, nb::handle dim, nb::handle out) {
    Call call(name);
    const int axis = call("dim", dim).dim();
    const Array* given = call.write_out(out);
    const Array& gradient = call.read("grad", grad);
    const Array& saved = call.read("y", y);
    const Array& result = call.result(given, gradient.shape(), gradient.element);
    return call.run([&](const Stream& stream) { compute(result, gradient, saved, axis, stream); });
  };
  define(module, name, doc, function, any("grad"), any("y"), any("dim") = -1, nb::kw_only(),
         any("out") = nb::none());
}

constexpr const char* kSoftmax = R"(`exp(x)`, scaled to sum to 1 along `dim`.

`out` may be `x` itself, or float32 for a 16-bit `x`. A row that holds NaN, +inf or only -inf
becomes NaN.

>>> strew.softmax(np.log([[1.0, 3.0], [2.0, 2.0]]))
array([[0.25, 0.75],
       [0.5 , 0.5 ]])
)";

constexpr const char* kLogSoftmax = R"(The logarithm of `softmax(x, dim)`, without its underflow.

>>> strew.log_softmax(np.array([0.0, -1000.0]))
array([    0., -1000.])
)";

constexpr const char* kBackward = R"(The gradient of `x`, from `y = softmax(x, dim)` and `grad`.

It is `y * (grad - sum(grad * y))`. `out` may be `grad` or `y`, or 16-bit if they are float32.

>>> strew.softmax_backward(np.array([1.0, 0.0]), np.array([0.5, 0.5]))
array([ 0.25, -0.25])
)";

constexpr const char* kLogBackward = R"(As `softmax_backward`, for `y = log_softmax(x, dim)`.

It is `grad - exp(y) * sum(grad)`.

>>> strew.log_softmax_backward(np.array([1.0, 0.0]), np.log([0.5, 0.5]))
array([ 0.5, -0.5])
)";

}  // namespace

void bind_softmax(nb::module_& module) {
  bind_forward(module, "softmax", softmax, kSoftmax);
  bind_forward(module, "log_softmax", log_softmax, kLogSoftmax);
  bind_backward(module, "softmax_backward", softmax_backward, kBackward);
  bind_backward(module, "log_softmax_backward", log_softmax_backward, kLogBackward);
}

}  // namespace strew::arrays
