// Convolutions. PyTorch checks their shapes, deals with empty inputs, and then calls these.
#include <ATen/native/ConvUtils.h>
#include <ATen/ops/convolution.h>
#include <ATen/ops/convolution_backward.h>
#include <ATen/ops/empty.h>

#include "math/fronts.h"
#include "strew/detail/math/product.h"

namespace strew::bridge::vk {
namespace {

using Sizes = at::IntArrayRef;

math::Convolution convolution_of(Call& call, const Tensor& x, const Tensor& weight, Sizes stride,
                                 Sizes padding, Sizes dilation, int64_t groups) {
  call.check_same_dtype("input", x, "weight", weight);
  if (x.scalar_type() == at::kBool) call.reject(Reason::DType, "it is not implemented for Bool");
  const size_t rank = weight.dim() - 2;
  if (rank < 1 || rank > 3 || x.dim() != weight.dim() || x.numel() == 0 || weight.numel() == 0 ||
      stride.size() != rank || padding.size() != rank || dilation.size() != rank) {
    call.reject(Reason::Shape, "input is ", x.sizes(), " and weight is ", weight.sizes(),
                "; they must have 1 to 3 spatial dimensions, and some elements");
  }
  math::Convolution how{.groups = groups};
  std::ranges::copy(stride, how.stride.begin());
  std::ranges::copy(padding, how.padding.begin());
  std::ranges::copy(dilation, how.dilation.begin());
  if (std::min(std::ranges::min(stride), std::ranges::min(dilation)) <= 0) {
    call.reject(Reason::Value, "stride and dilation should be greater than zero, but got ", stride,
                " and ", dilation);
  }
  return how;
}

std::vector<int64_t> output_shape(Call& call, const Tensor& x, const Tensor& weight, Sizes stride,
                                  Sizes padding, Sizes dilation, bool is_transposed, Sizes extra,
                                  int64_t groups) {
  for (size_t d = 0; is_transposed && d < extra.size(); ++d) {
    TORCH_CHECK(extra[d] < std::max(stride[d], dilation[d]),
                "output padding must be smaller than either stride or dilation, but got ", extra);
  }
  std::vector<int64_t> shape =
      is_transposed
          ? at::native::conv_input_size(x.sizes(), weight.sizes(), padding, extra, stride, dilation,
                                        groups)
          : at::native::conv_output_size(x.sizes(), weight.sizes(), padding, stride, dilation);
  if (std::ranges::min(shape) <= 0)
    call.reject(Reason::Shape, "the output would be ", Sizes(shape), ", which is too small");
  return shape;
}

/// As on CUDA, its channels are last if those of the input or of the weight are.
Tensor empty_images(Sizes shape, const Tensor& x, const Tensor& weight) {
  return at::empty(shape, x.options(),
                   std::max(x.suggest_memory_format(), weight.suggest_memory_format()));
}

Tensor run_convolution(Call& call, const Tensor& x, const Tensor& weight,
                       const OptionalTensor& bias, Sizes stride, Sizes padding, Sizes dilation,
                       bool is_transposed, Sizes extra, int64_t groups) {
  const math::Convolution how = convolution_of(call, x, weight, stride, padding, dilation, groups);
  if (is_given(bias)) call.check_same_dtype("input", x, "bias", *bias);
  Tensor out = empty_images(
      output_shape(call, x, weight, stride, padding, dilation, is_transposed, extra, groups), x,
      weight);
  const View result = write(out);
  const OptionalView biases(bias.value_or(Tensor()));
  if (is_transposed) {
    math::convolve_backward(&result, nullptr, read(x), nullptr, read(weight), biases.get(), how,
                            call.stream());
  } else {
    math::convolve(result, read(x), read(weight), biases.get(), how, call.stream());
  }
  return out;
}

std::tuple<Tensor, Tensor, Tensor> run_convolution_backward(Call& call, const Tensor& grad,
                                                            const Tensor& x, const Tensor& weight,
                                                            Sizes stride, Sizes padding,
                                                            Sizes dilation, bool is_transposed,
                                                            Sizes extra, int64_t groups,
                                                            std::array<bool, 3> wanted) {
  const math::Convolution how = convolution_of(call, x, weight, stride, padding, dilation, groups);
  call.check_same_dtype("input", x, "grad_output", grad);
  const auto shape =
      output_shape(call, x, weight, stride, padding, dilation, is_transposed, extra, groups);
  if (grad.sizes() != shape)
    call.reject(Reason::Shape, "the gradient is ", grad.sizes(), "; it must be ", Sizes(shape));
  const Tensor of_input = wanted[0] ? empty_images(x.sizes(), x, weight) : Tensor();
  const Tensor of_weight = wanted[1] ? empty_images(weight.sizes(), weight, weight) : Tensor();
  // A transposed convolution is the gradient of one that goes from `grad` to `x`.
  if (is_transposed && wanted[0])
    math::convolve(write(of_input), read(grad), read(weight), nullptr, how, call.stream());
  const ConstView source = read(is_transposed ? grad : x);
  if (wanted[1] || (wanted[0] && !is_transposed)) {
    math::convolve_backward(OptionalView(is_transposed ? Tensor() : of_input).get(),
                            OptionalView(of_weight).get(), read(is_transposed ? x : grad), &source,
                            read(weight), nullptr, how, call.stream());
  }
  at::DimVector others{0, 2, 3, 4};
  others.resize(grad.dim() - 1);
  return {of_input, of_weight,
          wanted[2] ? grad.sum(Sizes(others), false, grad.scalar_type()) : Tensor()};
}

// What is left to fall back on.
void serve_on_cpu() {
  torch::Library& cpu = new_library("aten", c10::DispatchKey::CPU);
  cpu.impl("convolution_overrideable", TORCH_FN(at::convolution));
  cpu.impl("convolution_backward_overrideable",
           [](const Tensor& grad, const Tensor& x, const Tensor& weight, Sizes stride,
              Sizes padding, Sizes dilation, bool is_transposed, Sizes extra, int64_t groups,
              std::array<bool, 3> wanted) {
             return at::convolution_backward(grad, x, weight, grad.size(1), stride, padding,
                                             dilation, is_transposed, extra, groups, wanted);
           });
}

const Fronts convolution_fronts({}, serve_on_cpu);

const Rows convolution_rows{
    row<run_convolution>("convolution_overrideable", kVk),
    row<run_convolution_backward>("convolution_backward_overrideable", kVk),
};

}  // namespace
}  // namespace strew::bridge::vk
