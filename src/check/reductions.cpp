// Samples of the arithmetic along a dimension: reductions, scans, norms, sorts and searches.
#include <fmt/format.h>

#include "check/reference/sums.h"
#include "check/samples.h"
#include "strew/detail/math/norm.h"
#include "strew/detail/math/reduce.h"
#include "strew/detail/math/sort.h"

namespace strew::check {
namespace {

using enum DType;
using namespace reference;

Sample total_sample(DType dtype, const Shape& shape, int dim) {
  return {fmt::format("reduce dim {} of {} to its sum", dim, name_of(dtype, shape)), dtype,
          [=](Rig& rig) {
            const Array x = rig.random.exact_values(dtype, shape, Reduce::Sum);
            Shape kept = shape;
            kept[dim] = 1;
            const Guarded out = rig.poisoned(dtype, kept);
            math::reduce(out, math::Fold::Total, dtype, rig.place(x), {}, rig.stream);
            Array sums = Array::full(dtype, kept, 0);
            for_each_element(shape, [&](const Shape& where, int64_t i) {
              sums.values[sums.position(where)] += x.values[i];
            });
            return judge(out.read(), sums.to(dtype), Reduce::Sum);
          }};
}

Difference running_total(Rig& rig) {
  Array x = rig.random.exact_values(Float32, {2, 30'001}, Reduce::Sum);
  const Guarded out = rig.poisoned(Float32, x.shape);
  math::scan(out, nullptr, math::Fold::Total, rig.place(x), 1, rig.stream);
  for (int64_t i = 0; i < x.count(); ++i) {
    if (i % x.shape[1] != 0) x.values[i] += x.values[i - 1];
  }
  return judge(out.read(), x, Reduce::Sum);
}

constexpr double kEpsilon = 1e-3;

// A group norm of [batch, groups, channels of a group, places]: its result, and the gradients of
// `x`, the weight and the bias. No input is beyond 1.
std::array<Approximation, 4> group_norm(const Shape& shape, const Array& x, const Array& weight,
                                        const Array& bias, const Array& grad) {
  const auto zeros = [](const Array& like, Real scale) {
    return tabulate(like.shape, [=](const Shape& /*where*/) { return Sum{0, scale}; });
  };
  const auto uses = static_cast<Real>(shape[0] * shape[3]);
  std::array out{zeros(x, 2), zeros(x, 2), zeros(weight, uses), zeros(bias, uses)};
  const int64_t size = shape[2] * shape[3];
  for (int64_t first = 0; first < x.count(); first += size) {
    const auto mean_of = [&](const auto& term) {
      return sum_of(size, [&](int64_t j) { return term(first + j).real(); }).value / size;
    };
    const auto channel = [&](int64_t i) { return i / shape[3] % weight.count(); };
    const Real mean = mean_of([&](int64_t i) { return x.values[i]; });
    const auto square = [&](int64_t i) { return Number(std::norm(x.values[i] - mean)); };
    const Real spread = std::sqrt(mean_of(square) + kEpsilon);
    const auto normal = [&](int64_t i) { return (x.values[i] - mean) / spread; };
    const auto weighted = [&](int64_t i) { return grad.values[i] * weight.values[channel(i)]; };
    const Real shift = mean_of(weighted);
    const Real slope = mean_of([&](int64_t i) { return weighted(i) * normal(i); });
    for (int64_t i = first; i < first + size; ++i) {
      out[0].values.values[i] = normal(i) * weight.values[channel(i)] + bias.values[channel(i)];
      out[1].values.values[i] = (weighted(i) - shift - normal(i) * slope) / spread;
      out[2].values.values[channel(i)] += grad.values[i] * normal(i);
      out[3].values.values[channel(i)] += grad.values[i];
    }
  }
  return out;
}

// A layer norm of a matrix, or else a group norm.
Sample norm_sample(DType dtype, const Shape& shape) {
  const bool by_rows = shape.size() == 2;
  return {fmt::format("normalise the {} of {}, both ways", by_rows ? "rows" : "groups",
                      name_of(dtype, shape)),
          dtype, [=](Rig& rig) {
            const Shape groups = by_rows ? Shape{shape[0], 1, shape[1], 1} : shape;
            const Shape channels{groups[1] * groups[2]};
            const auto noise = [&](const Shape& of) { return rig.random.noise(dtype, of, 1); };
            const std::array in{noise(shape), noise(channels), noise(channels), noise(shape)};
            const auto [x, weight, bias, grad] =
                std::array{rig.place(in[0]), rig.place(in[1]), rig.place(in[2]), rig.place(in[3])};
            const std::array out{rig.poisoned(dtype, shape), rig.poisoned(dtype, shape),
                                 rig.poisoned(dtype, channels), rig.poisoned(dtype, channels)};
            const Guarded mean = rig.poisoned(Float32, {groups[0] * groups[1]});
            const Guarded scale = rig.poisoned(Float32, shape_of(mean));
            const math::Saved saved{&mean, scale};
            const math::Gradients gradients{&out[1], &out[2], &out[3]};
            if (by_rows) {
              normalise_rows(out[0], saved, x, {&weight, &bias}, kEpsilon, rig.stream);
              normalise_rows_backward(gradients, grad, x, saved, &weight, rig.stream);
            } else {
              const math::ChannelNorm norm{kEpsilon, false};
              normalise_channels(out[0], &saved, x, {&weight, &bias}, norm, rig.stream);
              normalise_channels_backward(gradients, grad, x, &saved, &weight, norm, rig.stream);
            }
            const auto exact = group_norm(groups, in[0], in[1], in[2], in[3]);
            return first_of({judge(out[0].read(), exact[0]), judge(out[1].read(), exact[1]),
                             judge(out[2].read(), exact[2]), judge(out[3].read(), exact[3])});
          }};
}

Sample sort_sample(DType dtype, const Shape& shape, int64_t kept) {
  return {fmt::format("sort out the {} greatest of each row of {}", kept, name_of(dtype, shape)),
          dtype, [=](Rig& rig) {
            const Array x = rig.random.noise(dtype, shape, 100);
            const Guarded values = rig.poisoned(dtype, {shape[0], kept});
            const Guarded positions = rig.poisoned(Int64, shape_of(values));
            math::sort(values, positions, rig.place(x), 1, true, rig.stream);
            Array order{Int64, shape_of(values), {}};
            for (int64_t row = 0; row < shape[0]; ++row) {
              Shape all(shape[1]);
              std::iota(all.begin(), all.end(), 0);
              std::ranges::sort(all, {}, [&](int64_t i) {
                return std::pair(-x.values[row * shape[1] + i].real(), i);
              });
              order.values.insert(order.values.end(), all.begin(), all.begin() + kept);
            }
            return first_of({compare(positions.read(), order),
                             judge(values.read(), gather(x, 1, order), Reduce::Set)});
          }};
}

Difference search(Rig& rig) {
  const Array sorted = rig.random.indices(Float32, {300}, 500, Pattern::Sorted);
  const Array values = rig.random.indices(Float32, {2000}, 500);
  const Guarded out = rig.poisoned(Int64, values.shape);
  math::search(out, rig.place(sorted), rig.place(values), false, rig.stream);
  return compare(out.read(), Array::of(Int64, values.shape, [&](int64_t i) {
                   const auto is_less = [&](Number x) { return x.real() < at(values, {i}); };
                   return static_cast<Real>(std::ranges::count_if(sorted.values, is_less));
                 }));
}

}  // namespace

void add_reductions(Samples& samples) {
  samples.insert(samples.end(), {total_sample(Float32, {2, 50'001}, 1),
                                 total_sample(Float16, {1000, 40}, 0),
                                 {"scan float32[2, 30001] for its sums", Float32, running_total},
                                 norm_sample(Float32, {50, 768}),
                                 norm_sample(Float32, {3, 4, 5, 100}),
                                 sort_sample(Float32, {20, 300}, 300),
                                 sort_sample(Float32, {2, 20'000}, 10),
                                 sort_sample(Float16, {2, 20'000}, 20'000),
                                 {"search float32[300]", Float32, search}});
}

}  // namespace strew::check
