// The exported functions. Each checks its views, and lends its family a queue.
#include "math/families.h"

namespace strew::math {
namespace {

int64_t bytes_of(std::span<const Run> runs, DType type) {
  int64_t count = 0;
  for (const Run& run : runs) count += run.count;
  return count * size_of(type);
}

}  // namespace

void map(const View& out, Op op, DType type, std::span<const Term> terms, const Stream& stream) {
  const Call call("map", stream);
  call.uses({&out});
  for (const Term& term : terms) call.uses({std::get_if<ConstView>(&term)});
  if (!out.empty()) call.run([&](Queue& queue) { map(out, op, type, terms, queue); });
}

void map_lists(std::span<const Run> out, Op op, DType type, std::span<const ListTerm> terms,
               const Stream& stream) {
  const Call call("map_lists", stream);
  const auto is_list = [](const ListTerm& term) {
    return std::holds_alternative<std::span<const Run>>(term);
  };
  Call::moves(out.size(), type, bytes_of(out, type) * (1 + std::ranges::count_if(terms, is_list)));
  for (const ListTerm& term : terms) call.uses({std::get_if<ConstView>(&term)});
  call.run([&](Queue& queue) { map_lists(out, op, type, terms, queue); });
}

void norm_lists(const View& out, Fold norm, std::span<const Run> runs, DType type,
                const Stream& stream) {
  const Call call("norm_lists", stream);
  Call::moves(runs.size(), type, bytes_of(runs, type));
  call.uses({&out});
  call.run([&](Queue& queue) { norm_lists(out, norm, runs, type, queue); });
}

void optimise(const Step& step, const Stream& stream) {
  const Call call("optimise", stream);
  int64_t bytes = bytes_of(step.gradients, step.type);
  for (const auto list : {step.parameters, step.means, step.squares, step.largest_squares}) {
    bytes += 2 * bytes_of(list, step.type);
  }
  Call::moves(step.parameters.size(), step.type, bytes);
  call.run([&](Queue& queue) { optimise(step, queue); });
}

void reduce(const View& out, Fold fold, DType type, const ConstView& x, const FoldOptions& options,
            const Stream& stream) {
  const Call call("reduce", stream);
  call.uses({&x, out.data() != nullptr ? &out : nullptr, options.second});
  call.run([&](Queue& queue) { reduce(out, fold, type, x, options, queue); });
}

void scan(const View& out, const View* positions, Fold fold, const ConstView& x, int dim,
          const Stream& stream) {
  const Call call("scan", stream);
  call.uses({&x, &out, positions});
  if (!x.empty()) call.run([&](Queue& queue) { scan(out, positions, fold, x, dim, queue); });
}

void normalise_rows(const View& out, const Saved& saved, const ConstView& x, const Affine& affine,
                    double epsilon, const Stream& stream) {
  const Call call("normalise_rows", stream);
  call.uses({&x, &out, affine.weight, affine.bias, saved.mean, &saved.scale});
  call.run([&](Queue& queue) { normalise_rows(out, saved, x, affine, epsilon, queue); });
}

void normalise_rows_backward(const Gradients& out, const ConstView& grad, const ConstView& x,
                             const Saved& saved, const ConstView* weight, const Stream& stream) {
  const Call call("normalise_rows_backward", stream);
  call.uses({&x, &grad, out.input, out.weight, out.bias, weight, saved.mean, &saved.scale});
  call.run([&](Queue& queue) { normalise_rows_backward(out, grad, x, saved, weight, queue); });
}

void normalise_channels(const View& out, const Saved* saved, const ConstView& x,
                        const Affine& affine, const ChannelNorm& norm, const Stream& stream) {
  const Call call("normalise_channels", stream);
  call.uses({&x, &out, affine.weight, affine.bias, norm.running_mean, norm.running_variance});
  call.run([&](Queue& queue) { normalise_channels(out, saved, x, affine, norm, queue); });
}

void normalise_channels_backward(const Gradients& out, const ConstView& grad, const ConstView& x,
                                 const Saved* saved, const ConstView* weight,
                                 const ChannelNorm& norm, const Stream& stream) {
  const Call call("normalise_channels_backward", stream);
  call.uses({&x, &grad, out.input, out.weight, out.bias, weight});
  call.run(
      [&](Queue& queue) { normalise_channels_backward(out, grad, x, saved, weight, norm, queue); });
}

void resample(const View& out, const View* positions, const ConstView& x, const Resampling& how,
              const Stream& stream) {
  const Call call("resample", stream);
  call.uses({&x, &out, positions});
  if (!out.empty()) call.run([&](Queue& queue) { resample(out, x, positions, how, false, queue); });
}

void resample_backward(const View& out, const ConstView& grad, const ConstView* positions,
                       const Resampling& how, const Stream& stream) {
  const Call call("resample_backward", stream);
  call.uses({&out, &grad, positions});
  if (out.empty()) return;
  if (grad.empty()) return zero(out, stream);
  call.run([&](Queue& queue) { resample(out, grad, positions, how, true, queue); });
}

void sort(const View& values, const View& positions, const ConstView& x, int dim, bool descends,
          const Stream& stream) {
  const Call call("sort", stream);
  call.uses({&x, &values, &positions});
  if (is_complex(x.dtype())) fail<DTypeError>("{}: complex numbers have no order", call.op());
  if (values.empty()) return;
  call.run([&](Queue& queue) { sort(values, positions, x, dim, descends, queue); });
}

void search(const View& out, const ConstView& sorted, const ConstView& values, bool counts_equals,
            const Stream& stream) {
  const Call call("search", stream);
  call.uses({&values, &sorted, &out});
  if (is_complex(values.dtype())) fail<DTypeError>("{}: complex numbers have no order", call.op());
  if (out.empty()) return;
  call.run([&](Queue& queue) { search(out, sorted, values, counts_equals, queue); });
}

void multiply(const View& out, const ConstView& a, const ConstView& b, const Epilogue& epilogue,
              const Stream& stream) {
  const Call call("multiply", stream);
  call.uses({&out, &a, &b, epilogue.addend});
  call.run([&](Queue& queue) { multiply(out, a, b, epilogue, queue); });
}

void convolve(const View& out, const ConstView& x, const ConstView& weight, const ConstView* bias,
              const Convolution& how, const Stream& stream) {
  const Call call("convolve", stream);
  call.uses({&x, &out, &weight, bias});
  call.run([&](Queue& queue) { convolve(out, x, weight, bias, how, queue); });
}

void convolve_backward(const View* of_input, const View* of_weight, const ConstView& grad,
                       const ConstView* x, const ConstView& weight, const ConstView* bias,
                       const Convolution& how, const Stream& stream) {
  const Call call("convolve_backward", stream);
  call.uses({&grad, of_input, of_weight, x, &weight, bias});
  call.run([&](Queue& queue) {
    convolve_backward(of_input, of_weight, grad, x, weight, bias, how, queue);
  });
}

void attend(const View& out, const View& totals, const Attention& attention, const Stream& stream) {
  const Call call("attend", stream);
  call.uses({&attention.query, &attention.key, &attention.value, attention.mask, &out, &totals});
  call.run([&](Queue& queue) { attend(out, totals, attention, queue); });
}

void attend_backward(const std::array<View, 3>& gradients, const ConstView& grad,
                     const ConstView& out, const ConstView& totals, const Attention& attention,
                     const Stream& stream) {
  const Call call("attend_backward", stream);
  call.uses(
      {&attention.query, &attention.key, &attention.value, attention.mask, &grad, &out, &totals});
  for (const View& gradient : gradients) call.uses({&gradient});
  call.run([&](Queue& queue) { attend_backward(gradients, grad, out, totals, attention, queue); });
}

void draw(const View& out, Distribution distribution, const Scalar& a, const Scalar& b,
          RandomKey key, const Stream& stream) {
  const Call call("draw", stream);
  call.uses({&out});
  if (!out.empty()) call.run([&](Queue& queue) { draw(out, distribution, a, b, key, queue); });
}

void dropout(const View& out, const View& kept, const ConstView& x, double chance, RandomKey key,
             const Stream& stream) {
  const Call call("dropout", stream);
  call.uses({&x, &out, &kept});
  if (out.empty()) return;
  call.run([&](Queue& queue) {
    draw(out, Distribution::Dropout, chance, chance == 0 ? 0 : 1 / chance, key, queue, &x, &kept);
  });
}

}  // namespace strew::math
