// Samples of each softmax. Each runs the forward pass, and the backward pass on its result.
#include <fmt/format.h>

#include "check/samples.h"

namespace strew::check {
namespace {

using enum DType;

Sample dense_sample(DType dtype, const Shape& shape, int dim, bool log = false) {
  return {
      fmt::format("softmax {}along dim {} of {}", log ? "(log) " : "", dim, name_of(dtype, shape)),
      dtype, [=](Rig& rig) {
        const Array x = rig.random.noise(dtype, shape, 5);
        const Guarded out = rig.poisoned(dtype, shape);
        (log ? log_softmax : softmax)(out, rig.place(x), dim, rig.stream);
        const Array y = out.read();
        if (Difference wrong = reference::judge(y, reference::softmax(x, dim, log))) return wrong;

        const Array grad = rig.random.noise(dtype, shape, 1);
        const Guarded back = rig.poisoned(dtype, shape);
        (log ? log_softmax_backward : softmax_backward)(back, rig.place(grad), out, dim,
                                                        rig.stream);
        return reference::judge(back.read(), reference::softmax_backward(grad, y, dim, log));
      }};
}

Difference masked(Rig& rig) {
  const auto rows = [](const std::vector<Number>& values) {
    return Array{Float32, {4, 2}, values};
  };
  const Guarded out = rig.poisoned(Float32, {4, 2});
  safe_softmax(out, rig.place(rows({0, -kInf, -kInf, -kInf, kInf, 0, 0, kNan})), 1, rig.stream);
  return compare(out.read(), rows({1, 0, 0, 0, kNan, kNan, kNan, kNan}),
                 [](int64_t /*position*/) { return epsilon_of(Float32); });
}

Sample group_sample(DType dtype) {
  return {fmt::format("softmax within groups of {}", name_of(dtype)), dtype, [=](Rig& rig) {
            const Shape shape{10'000, 4};
            const Array index = rig.random.indices(Int64, {shape[0]}, 300, Pattern::Zipf);
            const Grouping grouping = Grouping::of_index(rig.place(index), 300, {}, rig.stream);
            const Array x = rig.random.noise(dtype, shape, 5);
            const Guarded out = rig.poisoned(dtype, shape);
            softmax_groups(out, 0, grouping, rig.place(x), SoftmaxKind::Plain, rig.stream);
            const Array y = out.read();
            const auto forward = [](const Array& part, const Array& /*same*/) {
              return reference::softmax(part, 0, false);
            };
            if (Difference wrong =
                    reference::judge(y, reference::by_group(x, x, 0, index, 0, forward))) {
              return wrong;
            }

            const Array grad = rig.random.noise(dtype, shape, 1);
            const Guarded back = rig.poisoned(dtype, shape);
            softmax_groups_backward(back, 0, grouping, rig.place(grad), out, SoftmaxKind::Plain,
                                    rig.stream);
            const auto backward = [](const Array& grads, const Array& part) {
              return reference::softmax_backward(grads, part, 0, false);
            };
            return reference::judge(back.read(),
                                    reference::by_group(grad, y, 0, index, 0, backward));
          }};
}

}  // namespace

void add_softmaxes(Samples& samples) {
  samples.insert(samples.end(), {dense_sample(Float32, {2000, 10}, 1),
                                 dense_sample(BFloat16, {64, 1000}, 1, true),
                                 dense_sample(Float64, {64, 500}, 1),
                                 dense_sample(Float32, {300, 100}, 0),
                                 dense_sample(Float32, {2, 50'000}, 1),
                                 dense_sample(Float32, {1, 600'000}, 1, true),
                                 {"softmax of masked rows, infinities and NaN", Float32, masked},
                                 group_sample(Float32),
                                 group_sample(Float64)});
}

}  // namespace strew::check
