// PyTorch's random operators.
#include <ATen/Dispatch.h>
#include <ATen/native/UnaryOps.h>
#include <ATen/ops/searchsorted.h>

#include "math/terms.h"
#include "strew/detail/math/sort.h"

namespace strew::bridge::vk {
namespace {

using Generator = std::optional<at::Generator>;
using math::Distribution;

void draw_into(const at::TensorBase& base, Distribution distribution, Scalar a, Scalar b,
               Generator generator) {
  const Tensor out(base);
  at::assert_no_internal_overlap(out);
  const Tensor dense = out.is_non_overlapping_and_dense() ? out : out.new_empty(out.sizes());
  translating([&] {
    math::draw(write(dense), distribution, a, b, next_key(std::move(generator), out.device()),
               stub_stream(out));
  });
  if (!dense.is_same(out)) out.copy_(dense);
}

template <Distribution kDistribution>
void drawing(at::TensorIteratorBase& iterator, double a, double b, Generator generator) {
  draw_into(iterator.tensor(0), kDistribution, a, b, std::move(generator));
}

template <Distribution kDistribution>
void drawing(at::TensorIteratorBase& iterator, double a, Generator generator) {
  draw_into(iterator.tensor(0), kDistribution, a, 0, std::move(generator));
}

void draw_integers(at::TensorIteratorBase& iterator, uint64_t count, int64_t first,
                   Generator generator) {
  draw_into(iterator.tensor(0), Distribution::Integers, first, static_cast<int64_t>(count),
            std::move(generator));
}

/// From 0 to the last number up to which the dtype has every integer.
void draw_any_integers(at::TensorIteratorBase& iterator, Generator generator) {
  const uint64_t count = AT_DISPATCH_ALL_TYPES_AND3(
      at::kHalf, at::kBFloat16, at::kBool, iterator.dtype(), "random_", [] {
        using Limits = std::numeric_limits<scalar_t>;
        return (uint64_t{1} << Limits::digits) + (Limits::is_integer ? 0 : 1);
      });
  draw_integers(iterator, count, 0, std::move(generator));
}

void draw_bernoulli(const at::TensorBase& out, const at::TensorBase& given, Generator generator) {
  const Tensor self(out);
  TORCH_CHECK(Tensor(given).is_floating_point(),
              "expected probabilities tensor to have floating type, got ", given.scalar_type());
  const Tensor chances = Tensor(given).to(self.device());
  const Tensor spread = chances.expand(self.sizes());
  const Tensor drawn =
      self.new_empty(self.sizes(), c10::promoteTypes(chances.scalar_type(), at::kFloat));
  assert_later(chances.clamp(0, 1).eq(chances), "Expected p_in >= 0 && p_in <= 1 to be true");
  draw_into(drawn, Distribution::Uniform, 0, 1, std::move(generator));
  map_into(self, Op::Less, Terms(drawn, spread), drawn.scalar_type());
}

// A number below a row's total falls among the running sums, never on a weight of 0.
void sample_with_replacement(Tensor& out, const Tensor& weights, int64_t /*samples*/,
                             Generator generator) {
  const Tensor sums = weights.cumsum(-1, c10::promoteTypes(weights.scalar_type(), at::kFloat));
  // A scan's parts round differently, so its sums may rise or fall a little at a weight of 0.
  const Tensor bounds = std::get<0>(sums.masked_fill(weights.eq(0), 0).cummax(-1));
  const Tensor totals = bounds.slice(-1, -1);
  assert_later(
      weights.amin(-1, true).ge(0).logical_and_(totals.gt(0)).logical_and_(totals.lt(INFINITY)),
      "invalid multinomial distribution (it contains `inf`, `nan` or an element < 0, or its sum is "
      "0)");
  const Tensor drawn = sums.new_empty(out.sizes());
  draw_into(drawn, Distribution::Uniform, 0, 1, std::move(generator));
  at::searchsorted_out(out, bounds, drawn.mul_(totals), false, true);
  out.clamp_max_(weights.size(-1) - 1);
}

void serve_random() {
  using namespace at::native;
  using enum Distribution;
  set_stub(uniform_stub, drawing<Uniform>);
  set_stub(log_normal_stub, drawing<LogNormal>);
  set_stub(cauchy_stub, drawing<Cauchy>);
  set_stub(exponential_stub, drawing<Exponential>);
  set_stub(geometric_stub, drawing<Geometric>);
  set_stub(random_from_to_stub, draw_integers);
  set_stub(random_stub, draw_any_integers);
  set_stub(bernoulli_tensor_stub, draw_bernoulli);
  set_stub(multinomial_with_replacement_stub, sample_with_replacement);
  set_stub(random_full_64_bits_range_stub,
           [](at::TensorIteratorBase& iterator, Generator generator) {
             draw_integers(iterator, 0, 0, std::move(generator));
           });
  set_stub(normal_stub,
           [](const at::TensorBase& out, double mean, double deviation, Generator generator) {
             draw_into(out, Normal, mean, deviation, std::move(generator));
           });
  set_stub(bernoulli_scalar_stub,
           [](const at::TensorBase& out, double chance, Generator generator) {
             draw_into(out, Bernoulli, chance, 0, std::move(generator));
           });
}

const Fronts random{{"uniform", "normal", "log_normal", "cauchy", "exponential", "geometric",
                     "random", "bernoulli", "multinomial"},
                    serve_random};

/// The order of keys so wide that a tie is as good as impossible.
const Tensor& run_randperm(Call& call, int64_t count, Generator generator) {
  TORCH_CHECK(count >= 0, "n must be non-negative, got", count);
  const Tensor keys = call.empty({count}, at::kLong);
  draw_into(keys, Distribution::Integers, 0, 0, std::move(generator));
  const Tensor order = keys.argsort();
  const Tensor& out = call.result({count}, *call.out_dtype());
  if (out.is_floating_point() && count > 0) {
    const int digits =
        AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, out.scalar_type(), "randperm",
                                        [] { return std::numeric_limits<scalar_t>::digits; });
    TORCH_CHECK(count - 1 <= int64_t{1} << digits, "n cannot be greater than 2^", digits, "+1 for ",
                out.scalar_type());
  } else if (count > 0) {
    out.slice(0, 0, 1).fill_(count - 1);  // It throws if the dtype is too narrow.
  }
  return out.copy_(order);
}

std::tuple<Tensor, Tensor> run_dropout(Call& call, const Tensor& input, double chance,
                                       std::optional<bool> trains) {
  TORCH_CHECK(chance >= 0 && chance <= 1, "dropout probability has to be between 0 and 1, but got ",
              chance);
  const Tensor x = input.is_non_overlapping_and_dense() ? input : input.contiguous();
  const Tensor out = call.empty(x.sizes(), x.scalar_type(), x.strides());
  const Tensor kept = call.empty(x.sizes(), at::kBool, x.strides());
  if (!trains.value_or(true)) return {out.copy_(x), kept.fill_(true)};
  math::dropout(write(out), write(kept), read(x), 1 - chance, next_key({}, call.device()),
                call.stream());
  return {out, kept};
}

const Tensor& run_dropout_backward(Call& call, const Tensor& grad, const Tensor& kept,
                                   double scale) {
  if (!at::isFloatingType(grad.scalar_type()) && !grad.is_complex()) {
    return run_dropout_backward(call, grad.to(c10::get_default_dtype_as_scalartype()), kept, scale);
  }
  const Tensor& out = result_like(call, at::meta::mul(grad, kept));
  map_into(out, Op::ScaledDifference, Terms(grad, at::Scalar(0), kept, at::Scalar(scale)));
  return out;
}

const Rows random_rows{
    row<run_randperm, Form::Out>("randperm.generator_out", kVk),
    row<run_dropout>("native_dropout", kVk),
    row<run_dropout_backward>("native_dropout_backward", kVk),
};

}  // namespace
}  // namespace strew::bridge::vk
