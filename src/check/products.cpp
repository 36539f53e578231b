// Samples of matrix products, convolutions and attention. Those of 16-bit floats use cooperative
// matrices if the device has them.
#include <fmt/format.h>

#include "check/reference/sums.h"
#include "check/samples.h"
#include "strew/detail/math/product.h"

namespace strew::check {
namespace {

using enum DType;
using namespace reference;

Sample product_sample(DType dtype, const Shape& shape, int64_t columns, Style style) {
  const Shape right{shape[1], columns};
  return {fmt::format("multiply {} by {}", name_of(dtype, shape), name_of(dtype, right, style)),
          dtype, [=](Rig& rig) {
            const Array a = rig.random.noise(dtype, shape, 1);
            const Array b = rig.random.noise(dtype, right, 1);
            const Array bias = rig.random.noise(dtype, {columns}, 1);
            const Guarded addend = rig.place(bias);
            const Guarded out = rig.poisoned(dtype, {shape[0], columns});
            math::multiply(out, rig.place(a), rig.place(b, style), {&addend}, rig.stream);
            return judge(out.read(), tabulate(shape_of(out), [&](const Shape& i) {
                           return sum_of(shape[1], [&](int64_t k) {
                                    return at(a, {i[0], k}) * at(b, {k, i[1]});
                                  }) += at(bias, i);
                         }));
          }};
}

Difference convolution(Rig& rig) {
  const Array x = rig.random.noise(Float16, {2, 12, 15, 15}, 1);
  const Array weight = rig.random.noise(Float16, {20, 12, 3, 3}, 1);
  const Guarded out = rig.poisoned(Float16, {2, 20, 8, 8});
  math::convolve(out, rig.place(x), rig.place(weight), nullptr,
                 {.stride = {2, 2, 1}, .padding = {1, 1}}, rig.stream);
  return judge(out.read(), tabulate(shape_of(out), [&](const Shape& i) {
                 Sum sum;
                 for_each_element({12, 3, 3}, [&](const Shape& tap, int64_t /*position*/) {
                   const int64_t row = 2 * i[2] + tap[1] - 1;
                   const int64_t column = 2 * i[3] + tap[2] - 1;
                   if (std::min(row, column) < 0 || std::max(row, column) >= 15) return;
                   sum += at(x, {i[0], tap[0], row, column}) *
                          at(weight, {i[1], tap[0], tap[1], tap[2]});
                 });
                 return sum;
               }));
}

// Of each head's matrices, either of which may first be transposed.
Approximation product(const Array& a, bool turns_a, const Array& b, bool turns_b) {
  const Shape shape{1, a.shape[1], a.shape[turns_a ? 3 : 2], b.shape[turns_b ? 2 : 3]};
  return tabulate(shape, [&](const Shape& i) {
    const auto entry = [&](const Array& x, bool turns, int64_t row, int64_t column) {
      if (turns) std::swap(row, column);
      return x.values[(i[1] * x.shape[2] + row) * x.shape[3] + column].real();
    };
    return sum_of(a.shape[turns_a ? 2 : 3], [&](int64_t k) {
      return entry(a, turns_a, i[2], k) * entry(b, turns_b, k, i[3]);
    });
  });
}

Difference attention(DType dtype, int64_t queries, int64_t keys, bool is_causal, Rig& rig) {
  constexpr double kScale = 0.5;
  const auto noise = [&](int64_t places) { return rig.random.noise(dtype, {1, 2, places, 40}, 1); };
  const std::array arrays{noise(queries), noise(keys), noise(keys), noise(queries)};
  const auto& [query, key, value, grad] = arrays;
  const std::array in{rig.place(query), rig.place(key), rig.place(value), rig.place(grad)};
  const auto poisoned = [&](const Array& like) { return rig.poisoned(dtype, like.shape); };
  const std::array out{poisoned(query), poisoned(query), poisoned(key), poisoned(value)};
  const Guarded totals = rig.poisoned(Float32, {1, 2, queries, 2});
  const math::Attention how{in[0], in[1], in[2], nullptr, kScale, is_causal, 0, {}};
  math::attend(out[0], totals, how, rig.stream);
  math::attend_backward({out[1], out[2], out[3]}, in[3], out[0], totals, how, rig.stream);

  Array scores = product(query, false, key, true).values;
  for_each_element(scores.shape, [&](const Shape& where, int64_t i) {
    scores.values[i] = is_causal && where[3] > where[2] ? -kInf : kScale * scores.values[i].real();
  });
  const Array weights = reference::softmax(scores, 3, false).values;
  const Array of_weights = product(grad, false, value, true).values;
  Array of_scores = reference::softmax_backward(of_weights, weights, 3, false).values;
  for (Number& each : of_scores.values) each *= kScale;
  // The weights and the result are rounded to the dtype on the way, and every tensor is of about 1.
  const Real allowance = 4 * epsilon_of(dtype) + 32 * epsilon_of(Float32);
  const auto differs = [&](const Guarded& actual, const Approximation& exact) {
    return compare(actual.read(), exact.values,
                   [&](int64_t i) { return allowance * (1 + exact.scales[i]) / 2; });
  };
  return first_of({differs(out[0], product(weights, false, value, false)),
                   differs(out[1], product(of_scores, false, key, false)),
                   differs(out[2], product(of_scores, true, query, false)),
                   differs(out[3], product(weights, true, grad, false))});
}

Sample attention_sample(DType dtype, int64_t queries, int64_t keys, bool is_causal) {
  return {fmt::format("attend{} from {} to {} in {}, both ways", is_causal ? " causally" : "",
                      queries, keys, name_of(dtype)),
          dtype, [=](Rig& rig) { return attention(dtype, queries, keys, is_causal, rig); }};
}

}  // namespace

void add_products(Samples& samples) {
  samples.insert(samples.end(), {product_sample(Float32, {70, 100}, 92, Style::Dense),
                                 product_sample(Float16, {70, 104}, 88, Style::Dense),
                                 product_sample(BFloat16, {70, 104}, 90, Style::Transposed),
                                 product_sample(Float32, {2, 1000}, 90, Style::Transposed),
                                 product_sample(Float64, {30, 50}, 20, Style::Dense),
                                 {"convolve float16[2, 12, 15, 15]", Float16, convolution},
                                 attention_sample(Float32, 100, 100, true),
                                 attention_sample(Float16, 100, 100, true),
                                 attention_sample(Float16, 1, 300, false)});
}

}  // namespace strew::check
