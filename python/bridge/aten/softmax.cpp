// PyTorch's softmax and its logarithm, both ways.
#include "table/table.h"

namespace strew::bridge {
namespace {

/// The only change of dtype that PyTorch's softmax kernels make.
void check_widening(const Call& call, at::ScalarType narrow, at::ScalarType wide) {
  if (call.device().is_cpu() || narrow != at::kHalf || wide != at::kFloat) {
    call.reject(Reason::WrongDType, "the softmax goes from ", narrow, " to ", wide,
                "; its dtype may change only from Half to Float, on a GPU");
  }
}

template <auto kSoftmax>
const Tensor& run_softmax(Call& call, const Tensor& self, int64_t dim, bool half_to_float) {
  const int axis = call.dim(dim, self);
  if (half_to_float) check_widening(call, self.scalar_type(), at::kFloat);
  const Tensor& out = call.result(self.sizes(), half_to_float ? at::kFloat : self.scalar_type());
  const View target = write(out);
  kSoftmax(target, read(self), axis, call.stream());
  return out;
}

template <auto kBackward>
const Tensor& run_backward(Call& call, const Tensor& grad, const Tensor& output, int64_t dim,
                           at::ScalarType input_dtype) {
  const int axis = call.dim(dim, grad);
  call.check_same_dtype("grad_output", grad, "output", output);
  if (input_dtype != grad.scalar_type()) check_widening(call, input_dtype, grad.scalar_type());
  const Tensor& out = call.result(grad.sizes(), input_dtype);
  const View target = write(out);
  kBackward(target, read(grad), read(output), axis, call.stream());
  return out;
}

const Rows softmax_rows{
    row<run_softmax<softmax>>("_softmax", kEveryDevice),
    row<run_softmax<softmax>, Form::Out>("_softmax.out", kEveryDevice),
    row<run_softmax<log_softmax>>("_log_softmax", kEveryDevice),
    row<run_softmax<log_softmax>, Form::Out>("_log_softmax.out", kEveryDevice),
    row<run_backward<softmax_backward>>("_softmax_backward_data", kEveryDevice),
    row<run_backward<softmax_backward>, Form::Out>("_softmax_backward_data.out", kEveryDevice),
    row<run_backward<log_softmax_backward>>("_log_softmax_backward_data", kEveryDevice),
    row<run_backward<log_softmax_backward>, Form::Out>("_log_softmax_backward_data.out",
                                                       kEveryDevice),
};

}  // namespace
}  // namespace strew::bridge
