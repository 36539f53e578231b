// Pooling and upsampling, both ways. Where PyTorch has a `meta` function, that checks the call.
#include "strew/detail/math/resample.h"

#include <ATen/native/Pool.h>

#include "math/fronts.h"

namespace strew::bridge::vk {
namespace {

using math::Filter;
using math::Resampling;
using Sizes = at::IntArrayRef;
using Two = std::tuple<Tensor, Tensor>;

/// With a dimension for the batch, if it has none.
Tensor batched(const Tensor& x, const Resampling& how) {
  return !x.defined() || x.dim() == how.dimensions + 2 ? x : x.unsqueeze(0);
}

void forward(const Call& call, const Tensor& out, const Tensor& positions, const Tensor& x,
             const Resampling& how) {
  call.check_no_overlap(x);
  at::assert_no_internal_overlap(out);
  if (positions.defined() && !have_one_layout(positions, out)) {
    call.reject(Reason::Unsupported, "strew lays out the maxima and their positions alike");
  }
  math::resample(write(batched(out, how)), OptionalView(batched(positions, how)).get(),
                 read(batched(x, how)), how, call.stream());
}

/// `like` has the shape, dtype and strides of the result.
const Tensor& backward(Call& call, const Tensor& like, const Tensor& grad, const Tensor& positions,
                       const Resampling& how) {
  call.check_same_dtype("the input", like, "grad_output", grad);
  if (positions.defined() &&
      (positions.scalar_type() != at::kLong || positions.sizes() != grad.sizes())) {
    call.reject(Reason::Shape, "indices must be Long, with the shape of grad_output");
  }
  const int64_t leading = like.dim() - how.dimensions;
  if (grad.dim() != like.dim() ||
      grad.sizes().slice(0, leading) != like.sizes().slice(0, leading)) {
    call.reject(Reason::Shape, "grad_output is ", grad.sizes(), ", but the input is ",
                like.sizes());
  }
  const Tensor& out = result_like(call, like);
  call.check_no_overlap(grad);
  at::assert_no_internal_overlap(out);
  const Tensor dense = !positions.defined() || positions.is_non_overlapping_and_dense()
                           ? positions
                           : positions.contiguous();
  const Tensor given = dense.defined() ? laid_out_as(call, grad, dense) : grad;
  math::resample_backward(write(batched(out, how)), read(batched(given, how)),
                          OptionalView(batched(dense, how)).get(), how, call.stream());
  return out;
}

/// Where PyTorch has no `meta` function: `x` in its own memory format, with those last extents.
Tensor shaped(const Call& call, const Tensor& x, Sizes extents) {
  const int64_t leading = x.dim() - std::ssize(extents);
  if (leading < 1 || leading > 2 || std::ranges::count(x.sizes().slice(leading), 0) != 0) {
    call.reject(Reason::Shape, "the input is ", x.sizes(), "; it must have non-zero size for its ",
                extents.size(), " last dimensions, and one or two before them");
  }
  at::DimVector shape(x.sizes().slice(0, leading));
  shape.append(extents.begin(), extents.end());
  return at::detail::empty_meta(
      shape, x.scalar_type(),
      leading == 2 ? x.suggest_memory_format() : at::MemoryFormat::Contiguous);
}

Tensor shaped_like(const Call& call, const Tensor& x, int dimensions) {
  return shaped(call, x, x.sizes().slice(std::max<int64_t>(x.dim() - dimensions, 0)));
}

// Pools with fixed windows.

Resampling pool(const Call& call, Filter filter, int dimensions, Sizes size, Sizes stride,
                Sizes padding, Sizes dilation = {1}) {
  const auto along = [&](Sizes list, int d) {
    if (list.size() != 1 && std::ssize(list) != dimensions) {
      call.reject(Reason::Shape,
                  "kernel_size, stride, padding and dilation must each be one int or ", dimensions);
    }
    return list[list.size() == 1 ? 0 : d];
  };
  Resampling how{filter, dimensions};
  for (int d = 0; d < dimensions; ++d) {
    how.windows[d] = {along(size, d), along(stride.empty() ? size : stride, d), along(padding, d),
                      along(dilation, d)};
  }
  return how;
}

/// The result of a 3-d max pool.
Tensor pooled(const Call& call, const Tensor& x, const Resampling& how, bool ceils) {
  if (shaped_like(call, x, 3).size(-4) == 0)
    call.reject(Reason::Shape, "the input is ", x.sizes(),
                "; it must have non-zero size for its channels");
  at::DimVector extents;
  for (int64_t d = -3; const math::Window& window : how.windows) {
    if (window.size < 1 || window.stride < 1 || window.dilation < 1 ||
        window.padding > window.size / 2) {
      call.reject(Reason::Value,
                  "kernel_size, stride and dilation must be greater than zero, and pad should be "
                  "at most half of kernel_size");
    }
    extents.push_back(at::native::pooling_output_shape(x.size(d++), window.size, window.padding,
                                                       window.stride, window.dilation, ceils));
    if (extents.back() < 1)
      call.reject(Reason::Shape, "the input is ", x.sizes(), ". Output size is too small");
  }
  return shaped(call, x, extents);
}

Two apply_max(Call& call, const Tensor& like, const Tensor& x, const Resampling& how) {
  const Tensor& out = result_like(call, like);
  const Tensor& positions = call.result(like.sizes(), at::kLong, like.strides());
  forward(call, out, positions, x, how);
  return {out, positions};
}

template <int kDimensions>
Two run_max_pool(Call& call, const Tensor& x, Sizes size, Sizes stride, Sizes padding,
                 Sizes dilation, bool ceils) {
  const Resampling how = pool(call, Filter::MaxPool, kDimensions, size, stride, padding, dilation);
  return apply_max(call,
                   kDimensions == 2 ? std::get<0>(at::meta::max_pool2d_with_indices(
                                          x, size, stride, padding, dilation, ceils))
                                    : pooled(call, x, how, ceils),
                   x, how);
}

template <int kDimensions>
const Tensor& run_max_pool_backward(Call& call, const Tensor& grad, const Tensor& x, Sizes size,
                                    Sizes stride, Sizes padding, Sizes dilation, bool ceils,
                                    const Tensor& positions) {
  const Resampling how = pool(call, Filter::MaxPool, kDimensions, size, stride, padding, dilation);
  if (kDimensions == 3 && pooled(call, x, how, ceils).sizes() != grad.sizes()) {
    call.reject(Reason::Shape, "grad_output is ", grad.sizes(),
                ", which is not the shape of the output");
  }
  return backward(call,
                  kDimensions == 2 ? at::meta::max_pool2d_with_indices_backward(
                                         grad, x, size, stride, padding, dilation, ceils, positions)
                                   : shaped_like(call, x, 3),
                  grad, positions, how);
}

Resampling averaging(Resampling how, bool counts_padding, std::optional<int64_t> divisor) {
  how.counts_padding = counts_padding;
  how.divisor = divisor.value_or(0);
  return how;
}

const Tensor& apply(Call& call, const Tensor& like, const Tensor& x, const Resampling& how) {
  const Tensor& out = result_like(call, like);
  forward(call, out, {}, x, how);
  return out;
}

template <auto kMeta, int kDimensions>
const Tensor& run_average_pool(Call& call, const Tensor& x, Sizes size, Sizes stride, Sizes padding,
                               bool ceils, bool counts_padding, std::optional<int64_t> divisor) {
  const Tensor like = kMeta(x, size, stride, padding, ceils, counts_padding, divisor);
  return apply(call, like, x,
               averaging(pool(call, Filter::AveragePool, kDimensions, size, stride, padding),
                         counts_padding, divisor));
}

template <auto kMeta, int kDimensions>
const Tensor& run_average_pool_backward(Call& call, const Tensor& grad, const Tensor& x, Sizes size,
                                        Sizes stride, Sizes padding, bool ceils,
                                        bool counts_padding, std::optional<int64_t> divisor) {
  const Tensor like = kMeta(grad, x, size, stride, padding, ceils, counts_padding, divisor);
  return backward(call, like, grad, {},
                  averaging(pool(call, Filter::AveragePool, kDimensions, size, stride, padding),
                            counts_padding, divisor));
}

// Adaptive pools.

template <auto kMeta, int kDimensions>
Two run_adaptive_max(Call& call, const Tensor& x, Sizes size) {
  return apply_max(call, std::get<0>(kMeta(x, size)), x, {Filter::AdaptiveMaxPool, kDimensions});
}

template <auto kMeta, int kDimensions>
const Tensor& run_adaptive_max_backward(Call& call, const Tensor& grad, const Tensor& x,
                                        const Tensor& positions) {
  return backward(call, kMeta(grad, x, positions), grad, positions,
                  {Filter::AdaptiveMaxPool, kDimensions});
}

template <int kDimensions>
const Tensor& run_adaptive_average(Call& call, const Tensor& x, Sizes size) {
  if (size.size() != kDimensions) call.reject(Reason::Shape, "output_size must be ", kDimensions);
  return apply(call, shaped(call, x, size), x, {Filter::AdaptiveAveragePool, kDimensions});
}

template <int kDimensions>
const Tensor& run_adaptive_average_backward(Call& call, const Tensor& grad, const Tensor& x) {
  return backward(call, shaped_like(call, x, kDimensions), grad, {},
                  {Filter::AdaptiveAveragePool, kDimensions});
}

// Upsampling. Its options are any input's size, any `align_corners`, and a factor for each
// dimension.

void take_option(Resampling& /*how*/, Sizes /*input*/) {}
void take_option(Resampling& how, bool aligns) { how.aligns_corners = aligns; }
void take_option(Resampling& how, std::optional<double> factor) {
  how.windows.at(how.dimensions++).factor = factor.value_or(0);
}

template <auto kMeta, Filter kFilter>
struct Upsampling;

template <typename... Options, Tensor (*kMeta)(const Tensor&, Sizes, Options...), Filter kFilter>
struct Upsampling<kMeta, kFilter> {
  static constexpr bool kIsBackward = (std::is_same_v<Options, Sizes> || ...);

  static const Tensor& run(Call& call, const Tensor& x, Sizes size, Options... options) {
    const Tensor like = kMeta(x, size, options...);
    Resampling how{kFilter, 0};
    (take_option(how, options), ...);
    return kIsBackward ? backward(call, like, x, {}, how) : apply(call, like, x, how);
  }
};

template <auto kMeta, Filter kFilter>
constexpr Row upsampling(const char* name) noexcept {
  return row<Upsampling<kMeta, kFilter>::run, Form::Out>(name, kVk);
}

namespace meta = at::meta;

const Rows resample_rows{
    row<run_max_pool<2>>("max_pool2d_with_indices", kVk),
    row<run_max_pool<2>, Form::Out>("max_pool2d_with_indices.out", kVk),
    row<run_max_pool<3>>("max_pool3d_with_indices", kVk),
    row<run_max_pool<3>, Form::Out>("max_pool3d_with_indices.out", kVk),
    row<run_max_pool_backward<2>>("max_pool2d_with_indices_backward", kVk),
    row<run_max_pool_backward<3>>("max_pool3d_with_indices_backward", kVk),
    row<run_average_pool<meta::avg_pool2d, 2>, Form::Out>("avg_pool2d.out", kVk),
    row<run_average_pool<meta::avg_pool3d, 3>, Form::Out>("avg_pool3d.out", kVk),
    row<run_average_pool_backward<meta::avg_pool2d_backward, 2>, Form::Out>(
        "avg_pool2d_backward.grad_input", kVk),
    row<run_average_pool_backward<meta::avg_pool3d_backward, 3>, Form::Out>(
        "avg_pool3d_backward.grad_input", kVk),
    row<run_adaptive_max<meta::adaptive_max_pool2d, 2>, Form::Out>("adaptive_max_pool2d.out", kVk),
    row<run_adaptive_max<meta::adaptive_max_pool3d, 3>, Form::Out>("adaptive_max_pool3d.out", kVk),
    row<run_adaptive_max_backward<meta::adaptive_max_pool2d_backward, 2>, Form::Out>(
        "adaptive_max_pool2d_backward.grad_input", kVk),
    row<run_adaptive_max_backward<meta::adaptive_max_pool3d_backward, 3>, Form::Out>(
        "adaptive_max_pool3d_backward.grad_input", kVk),
    row<run_adaptive_average<2>>("_adaptive_avg_pool2d", kVk),
    row<run_adaptive_average<2>, Form::Out>("adaptive_avg_pool2d.out", kVk),
    row<run_adaptive_average<3>>("_adaptive_avg_pool3d", kVk),
    row<run_adaptive_average<3>, Form::Out>("adaptive_avg_pool3d.out", kVk),
    row<run_adaptive_average_backward<2>>("_adaptive_avg_pool2d_backward", kVk),
    row<run_adaptive_average_backward<3>>("_adaptive_avg_pool3d_backward", kVk),
    upsampling<meta::upsample_nearest1d, Filter::Nearest>("upsample_nearest1d.out"),
    upsampling<meta::upsample_nearest1d_backward, Filter::Nearest>(
        "upsample_nearest1d_backward.grad_input"),
    upsampling<meta::upsample_nearest2d, Filter::Nearest>("upsample_nearest2d.out"),
    upsampling<meta::upsample_nearest2d_backward, Filter::Nearest>(
        "upsample_nearest2d_backward.grad_input"),
    upsampling<meta::upsample_nearest3d, Filter::Nearest>("upsample_nearest3d.out"),
    upsampling<meta::upsample_nearest3d_backward, Filter::Nearest>(
        "upsample_nearest3d_backward.grad_input"),
    upsampling<meta::_upsample_nearest_exact1d, Filter::NearestExact>(
        "_upsample_nearest_exact1d.out"),
    upsampling<meta::_upsample_nearest_exact1d_backward, Filter::NearestExact>(
        "_upsample_nearest_exact1d_backward.grad_input"),
    upsampling<meta::_upsample_nearest_exact2d, Filter::NearestExact>(
        "_upsample_nearest_exact2d.out"),
    upsampling<meta::_upsample_nearest_exact2d_backward, Filter::NearestExact>(
        "_upsample_nearest_exact2d_backward.grad_input"),
    upsampling<meta::_upsample_nearest_exact3d, Filter::NearestExact>(
        "_upsample_nearest_exact3d.out"),
    upsampling<meta::_upsample_nearest_exact3d_backward, Filter::NearestExact>(
        "_upsample_nearest_exact3d_backward.grad_input"),
    upsampling<meta::upsample_linear1d, Filter::Linear>("upsample_linear1d.out"),
    upsampling<meta::upsample_linear1d_backward, Filter::Linear>(
        "upsample_linear1d_backward.grad_input"),
    upsampling<meta::upsample_bilinear2d, Filter::Linear>("upsample_bilinear2d.out"),
    upsampling<meta::upsample_bilinear2d_backward, Filter::Linear>(
        "upsample_bilinear2d_backward.grad_input"),
    upsampling<meta::upsample_trilinear3d, Filter::Linear>("upsample_trilinear3d.out"),
    upsampling<meta::upsample_trilinear3d_backward, Filter::Linear>(
        "upsample_trilinear3d_backward.grad_input"),
    upsampling<meta::upsample_bicubic2d, Filter::Cubic>("upsample_bicubic2d.out"),
    upsampling<meta::upsample_bicubic2d_backward, Filter::Cubic>(
        "upsample_bicubic2d_backward.grad_input"),
    upsampling<meta::_upsample_bilinear2d_aa, Filter::AntialiasedLinear>(
        "_upsample_bilinear2d_aa.out"),
    upsampling<meta::_upsample_bilinear2d_aa_backward, Filter::AntialiasedLinear>(
        "_upsample_bilinear2d_aa_backward.grad_input"),
    upsampling<meta::_upsample_bicubic2d_aa, Filter::AntialiasedCubic>(
        "_upsample_bicubic2d_aa.out"),
    upsampling<meta::_upsample_bicubic2d_aa_backward, Filter::AntialiasedCubic>(
        "_upsample_bicubic2d_aa_backward.grad_input"),
};

}  // namespace
}  // namespace strew::bridge::vk
