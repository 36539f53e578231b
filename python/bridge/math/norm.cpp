// Layer, RMS, group and batch norm. As on CUDA, 16-bit floats save their statistics in float32.
#include "strew/detail/math/norm.h"

#include <ATen/OpMathType.h>
#include <ATen/native/layer_norm.h>

#include <cfloat>

#include "math/fronts.h"

namespace strew::bridge::vk {
namespace {

using Three = std::tuple<Tensor, Tensor, Tensor>;

View reshaped(const Tensor& dense, Ints shape, Ints strides) {
  const View view = write(dense);
  return {view.data(), view.dtype(), Layout(shape, strides), view.device()};
}

at::ScalarType wide_type_of(const Tensor& x) { return at::toOpMathType(x.scalar_type()); }

/// A weight, a bias or a statistic of `x`, made dense. It is undefined if it is left out.
Tensor list_for(const Call& call, const Tensor& x, const char* name, const OptionalTensor& list,
                int64_t length) {
  if (!x.is_floating_point())
    call.reject(Reason::DType, "it is not implemented for ", x.scalar_type());
  if (!is_given(list)) return {};
  if (list->numel() != length) {
    call.reject(Reason::Shape, name, " has ", list->numel(), " elements; it must have ", length);
  }
  if (list->scalar_type() != wide_type_of(x)) call.check_same_dtype("input", x, name, *list);
  return list->contiguous();
}

/// Two of those, of one dtype.
struct ListPair {
  ListPair(const Call& call, const Tensor& x, int64_t length, const char* first_name,
           const OptionalTensor& one, const char* second_name, const OptionalTensor& other)
      : first(list_for(call, x, first_name, one, length)),
        second(list_for(call, x, second_name, other, length)) {
    if (first.defined() && second.defined())
      call.check_same_dtype(first_name, first, second_name, second);
  }

  Tensor first;
  Tensor second;
};

/// The gradients that are wanted of `x`, which is dense, and of its weight and bias. Sums over
/// nothing are zeroed.
Three gradients_for(const Call& call, const Tensor& x, at::IntArrayRef shape, const Tensor& like,
                    std::array<bool, 3> wanted) {
  const auto list = [&](bool is_wanted) {
    const Tensor made =
        is_wanted ? call.empty(shape, (like.defined() ? like : x).scalar_type()) : Tensor();
    return is_wanted && x.numel() == 0 ? made.zero_() : made;
  };
  return {wanted[0] ? call.empty(x.sizes(), x.scalar_type(), x.strides()) : Tensor(),
          list(wanted[1]), list(wanted[2])};
}

Tensor gradient_for(const Call& call, const Tensor& grad, const Tensor& x) {
  if (grad.sizes() != x.sizes())
    call.reject(Reason::Shape, "the gradient is ", grad.sizes(), "; it must be ", x.sizes());
  return laid_out_as(call, grad.to(x.scalar_type()), x);
}

/// A tensor as the rows that a layer norm takes.
struct NormRows {
  NormRows(const Call& call, const Tensor& input, at::IntArrayRef shape,
           const OptionalTensor& weight, const OptionalTensor& bias)
      : size(at::native::_check_layer_norm_inputs(input, shape, weight.value_or(Tensor()),
                                                  bias.value_or(Tensor()))),
        affine(call, input, size.second, "weight", weight, "bias", bias),
        x(input.contiguous()) {}

  View matrix(const Tensor& dense) const {
    return reshaped(dense, {size.first, size.second}, {size.second, 1});
  }

  std::pair<int64_t, int64_t> size;
  ListPair affine;
  Tensor x;
};

Three normalise_rows(Call& call, bool centres, const Tensor& input, at::IntArrayRef shape,
                     const OptionalTensor& weight, const OptionalTensor& bias, double epsilon) {
  const NormRows rows(call, input, shape, weight, bias);
  at::DimVector kept(input.sizes());
  std::fill(kept.end() - shape.size(), kept.end(), 1);
  const Tensor out = call.empty(input.sizes(), input.scalar_type());
  const Tensor mean = centres ? call.empty(kept, wide_type_of(input)) : Tensor();
  const Tensor scale = call.empty(kept, wide_type_of(input));
  if (input.numel() == 0) return {out, centres ? mean.zero_() : mean, scale.fill_(NAN)};
  math::normalise_rows(
      rows.matrix(out), {OptionalView(mean).get(), write(scale)}, rows.matrix(rows.x),
      {OptionalView(rows.affine.first).get(), OptionalView(rows.affine.second).get()}, epsilon,
      call.stream());
  return {out, mean, scale};
}

Three run_layer_norm(Call& call, const Tensor& input, at::IntArrayRef shape,
                     const OptionalTensor& weight, const OptionalTensor& bias, double epsilon) {
  return normalise_rows(call, true, input, shape, weight, bias, epsilon);
}

std::tuple<Tensor, Tensor> run_rms_norm(Call& call, const Tensor& input, at::IntArrayRef shape,
                                        const OptionalTensor& weight,
                                        std::optional<double> epsilon) {
  if (input.is_complex()) call.reject(Reason::Unsupported, "strew takes real floats");
  const auto [out, mean, scale] = normalise_rows(
      call, false, input, shape, weight, {},
      epsilon.value_or(input.scalar_type() == at::kDouble ? DBL_EPSILON : FLT_EPSILON));
  return {out, scale};
}

/// `mean` is undefined for an RMS norm.
Three run_layer_norm_backward(Call& call, const Tensor& grad, const Tensor& input,
                              at::IntArrayRef shape, const Tensor& mean, const Tensor& scale,
                              const OptionalTensor& weight, const OptionalTensor& bias,
                              std::array<bool, 3> wanted) {
  const NormRows rows(call, input, shape, weight, bias);
  const ListPair saved(call, input, rows.size.first, "mean", mean, "rstd", scale);
  const Tensor dense = gradient_for(call, grad, rows.x);
  Three made =
      gradients_for(call, rows.x, shape, is_given(weight) ? *weight : rows.affine.second, wanted);
  if (input.numel() == 0) return made;
  const auto& [of_input, of_weight, of_bias] = made;
  const auto flat = [](const Tensor& list) {
    return OptionalView(list.defined() && list.dim() > 1 ? list.view(-1) : list);
  };
  math::normalise_rows_backward(
      {OptionalView(of_input).get(), flat(of_weight).get(), flat(of_bias).get()},
      rows.matrix(dense), rows.matrix(rows.x),
      {OptionalView(saved.first).get(), write(saved.second)}, OptionalView(rows.affine.first).get(),
      call.stream());
  return made;
}

std::tuple<Tensor, Tensor> run_rms_norm_backward(Call& call, const Tensor& grad,
                                                 const Tensor& input, at::IntArrayRef shape,
                                                 const Tensor& scale, const OptionalTensor& weight,
                                                 std::array<bool, 2> wanted) {
  const auto [of_input, of_weight, of_bias] = run_layer_norm_backward(
      call, grad, input, shape, {}, scale, weight, {}, {wanted[0], wanted[1], false});
  return {of_input, of_weight};
}

/// A tensor as the groups of channels that a batch norm or a group norm takes.
struct NormChannels {
  NormChannels(const Call& call, const Tensor& input, std::optional<int64_t> given)
      : format(input.suggest_memory_format()), x(input.contiguous(format)) {
    if (x.dim() < 2)
      call.reject(Reason::Shape, "input is ", x.sizes(), "; it must have a dimension of channels");
    channels = x.size(1);
    groups = given.value_or(channels);
    if (given && (groups <= 0 || channels % groups != 0)) {
      call.reject(Reason::Shape, "the ", channels, " channels must be divisible by the ", groups,
                  " groups");
    }
  }

  /// `dense` is laid out as `x`, which is not empty.
  View grouped(const Tensor& dense) const {
    const int64_t places = x.numel() / x.size(0) / channels;
    const int64_t size = channels / groups;
    const bool is_last = format != at::MemoryFormat::Contiguous;
    return reshaped(dense, {x.size(0), groups, size, places},
                    {channels * places, is_last ? size : size * places, is_last ? 1 : places,
                     is_last ? channels : 1});
  }

  /// The statistics have that shape. They are empty if they are frozen.
  Three forward(Call& call, const OptionalTensor& weight, const OptionalTensor& bias,
                at::IntArrayRef saved_shape, const math::ChannelNorm& norm) const {
    const ListPair affine(call, x, channels, "weight", weight, "bias", bias);
    const Tensor out = call.empty(x.sizes(), x.scalar_type(), x.strides());
    const Tensor mean = call.empty(saved_shape, wide_type_of(x));
    const Tensor scale = call.empty(saved_shape, wide_type_of(x));
    if (x.numel() == 0) return {out, mean.zero_(), scale.fill_(NAN)};
    const View means = write(mean);
    const View scales = write(scale);
    const math::Saved saved{&means, scales};
    math::normalise_channels(grouped(out), norm.is_frozen() ? nullptr : &saved, grouped(x),
                             {OptionalView(affine.first).get(), OptionalView(affine.second).get()},
                             norm, call.stream());
    return {out, mean, scale};
  }

  Three backward(Call& call, const Tensor& grad, const OptionalTensor& weight,
                 const ListPair& statistics, const math::ChannelNorm& norm,
                 std::array<bool, 3> wanted) const {
    const Tensor factors = list_for(call, x, "weight", weight, channels);
    const Tensor dense = gradient_for(call, grad, x);
    Three made = gradients_for(call, x, {channels}, factors, wanted);
    if (x.numel() == 0) return made;
    if (!statistics.first.defined() || !statistics.second.defined()) {
      call.reject(Reason::Value, "the statistics of the forward pass must be given");
    }
    const auto& [of_input, of_weight, of_bias] = made;
    const View input = grouped(wanted[0] ? of_input : x);
    const View means = write(statistics.first);
    const View scales = write(statistics.second);
    const math::Saved saved{&means, scales};
    math::normalise_channels_backward(
        {wanted[0] ? &input : nullptr, OptionalView(of_weight).get(), OptionalView(of_bias).get()},
        grouped(dense), grouped(x), norm.is_frozen() ? nullptr : &saved,
        OptionalView(factors).get(), norm, call.stream());
    return made;
  }

  at::MemoryFormat format;
  Tensor x;
  int64_t channels;
  int64_t groups;
};

/// `input` as [batch, channels, ...], whatever shape it was given in.
Tensor with_channels(const Tensor& input, int64_t batch, int64_t channels, int64_t places) {
  const bool has_them = input.dim() >= 2 && input.size(0) == batch && input.size(1) == channels;
  return has_them ? input : input.reshape({batch, channels, places});
}

Three run_group_norm(Call& call, const Tensor& input, const OptionalTensor& weight,
                     const OptionalTensor& bias, int64_t batch, int64_t channels, int64_t places,
                     int64_t groups, double epsilon) {
  const NormChannels norm(call, with_channels(input, batch, channels, places), groups);
  return norm.forward(call, weight, bias, {batch, groups},
                      {.epsilon = epsilon, .spans_batch = false});
}

Three run_group_norm_backward(Call& call, const Tensor& grad, const Tensor& input,
                              const Tensor& mean, const Tensor& scale, const OptionalTensor& weight,
                              int64_t batch, int64_t channels, int64_t places, int64_t groups,
                              std::array<bool, 3> wanted) {
  const NormChannels norm(call, with_channels(input, batch, channels, places), groups);
  return norm.backward(call, with_channels(grad, batch, channels, places), weight,
                       ListPair(call, input, batch * groups, "mean", mean, "rstd", scale),
                       {.epsilon = 0, .spans_batch = false}, wanted);
}

Three run_batch_norm(Call& call, const Tensor& input, const OptionalTensor& weight,
                     const OptionalTensor& bias, const OptionalTensor& mean,
                     const OptionalTensor& variance, bool trains, double momentum, double epsilon) {
  const NormChannels norm(call, input, {});
  const ListPair running(call, input, norm.channels, "running_mean", mean, "running_var", variance);
  TORCH_CHECK_VALUE(is_given(mean) == is_given(variance),
                    "running_mean and running_var must either both be None or neither be None");
  if (!trains && !is_given(mean))
    call.reject(Reason::Value, "running_mean must be defined in evaluation mode");
  TORCH_CHECK(!trains || input.numel() != 0,
              "input tensor must have at least one element, but got input_sizes = ", input.sizes());
  Three made = norm.forward(call, weight, bias, {trains ? norm.channels : 0},
                            {epsilon, true, OptionalView(running.first).get(),
                             OptionalView(running.second).get(), trains ? &momentum : nullptr});
  if (trains && is_given(mean)) {
    if (!running.first.is_same(*mean)) mean->copy_(running.first);
    if (!running.second.is_same(*variance)) variance->copy_(running.second);
  }
  return made;
}

Three run_batch_norm_backward(Call& call, const Tensor& grad, const Tensor& input,
                              const OptionalTensor& weight, const OptionalTensor& running_mean,
                              const OptionalTensor& running_variance, const OptionalTensor& mean,
                              const OptionalTensor& scale, bool trains, double epsilon,
                              std::array<bool, 3> wanted) {
  const NormChannels norm(call, input, {});
  const ListPair used(call, input, norm.channels, "the mean", trains ? mean : running_mean,
                      "the spread", trains ? scale : running_variance);
  return norm.backward(call, grad, weight, used,
                       {epsilon, true, trains ? nullptr : OptionalView(used.first).get(),
                        trains ? nullptr : OptionalView(used.second).get()},
                       wanted);
}

const Rows norm_rows{
    row<run_layer_norm>("native_layer_norm", kVk),
    row<run_layer_norm_backward>("native_layer_norm_backward", kVk),
    row<run_rms_norm>("_fused_rms_norm", kVk),
    row<run_rms_norm_backward>("_fused_rms_norm_backward", kVk),
    row<run_group_norm>("native_group_norm", kVk),
    row<run_group_norm_backward>("native_group_norm_backward", kVk),
    row<run_batch_norm>("native_batch_norm", kVk),
    row<run_batch_norm_backward>("native_batch_norm_backward", kVk),
};

}  // namespace
}  // namespace strew::bridge::vk
