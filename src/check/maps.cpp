// Samples of elementwise arithmetic, optimisers, random numbers and resampling.
#include <fmt/format.h>

#include "check/reference/sums.h"
#include "check/samples.h"
#include "strew/detail/math/elementwise.h"
#include "strew/detail/math/random.h"
#include "strew/detail/math/resample.h"

namespace strew::check {
namespace {

using enum DType;
using namespace reference;
using math::Op;
using math::Run;
using math::Term;

Sample function_sample(const char* name, Op op, DType dtype, Real (*exact)(Real)) {
  return {fmt::format("map {} over {}", name, name_of(dtype)), dtype, [=](Rig& rig) {
            const Array x = rig.random.noise(dtype, {5003}, 6);
            const Guarded in = rig.place(x);
            const Guarded out = rig.poisoned(dtype, x.shape);
            math::map(out, op, dtype, std::array<Term, 1>{in}, rig.stream);
            return judge(out.read(), tabulate(x.shape, [&](const Shape& i) {
                           const Real y = exact(at(x, i));
                           return Sum{y, 1 + std::abs(y)};
                         }));
          }};
}

Difference add_transposed(Rig& rig) {
  const Array a = rig.random.noise(Float32, {136, 200}, 1);
  const Array b = rig.random.noise(Float16, a.shape, 1);
  const std::array in{rig.place(a), rig.place(b, Style::Transposed)};
  const Guarded out = rig.poisoned(Float32, a.shape);
  math::map(out, Op::Add, Float32, std::array<Term, 3>{in[0], in[1], Scalar(3)}, rig.stream);
  return judge(out.read(),
               tabulate(a.shape, [&](const Shape& i) { return Sum{at(a, i) + 3 * at(b, i), 1}; }));
}

// Each row of a dense matrix.
std::vector<Run> runs_of(const View& x) {
  std::vector<Run> runs(x.size(0));
  for (int64_t r = 0; r < x.size(0); ++r) {
    runs[r] = {static_cast<std::byte*>(x.data()) + r * x.size(1) * size_of(x.dtype()), x.size(1)};
  }
  return runs;
}

Difference lists(Rig& rig) {
  const Array x = rig.random.noise(Float32, {3, 20'000}, 1);
  const Guarded in = rig.place(x);
  const Guarded out = rig.poisoned(Float32, x.shape);
  const Guarded norms = rig.poisoned(Float32, {3});
  const std::vector runs = runs_of(in);
  const std::array<Scalar, 3> factors{2, 3, 4};
  math::map_lists(runs_of(out), Op::Multiply, Float32, std::array<math::ListTerm, 2>{runs, factors},
                  rig.stream);
  math::norm_lists(norms, math::Fold::Norm2, runs, Float32, rig.stream);
  const auto scaled = [&](const Shape& i) { return Sum{at(x, i) * (2 + i[0]), 0}; };
  const auto norm = [&](const Shape& i) {
    const auto square = [&](int64_t j) { return std::pow(at(x, {i[0], j}), 2); };
    const Real root = std::sqrt(sum_of(x.shape[1], square).value);
    return Sum{root, root};
  };
  return first_of(
      {judge(out.read(), tabulate(x.shape, scaled)), judge(norms.read(), tabulate({3}, norm))});
}

Difference adam(Rig& rig) {
  constexpr double kRate = 0.1;
  constexpr double kDecay = 0.2;
  constexpr double kEpsilon = 1e-3;
  const Shape shape{3, 5000};
  const Array x = rig.random.noise(Float32, shape, 1);
  const Array grad = rig.random.noise(Float32, shape, 1);
  const Array means = rig.random.noise(Float32, shape, 1);
  const Array squares = Array::of(Float32, shape, [&](int64_t) { return rig.random.real(0.1, 1); });
  const Array steps{Float32, {3, 1}, {1, 5, 900}};
  const std::array in{rig.place(x), rig.place(grad), rig.place(means), rig.place(squares),
                      rig.place(steps)};
  math::optimise({.optimiser = math::Optimiser::AdamW,
                  .type = Float32,
                  .parameters = runs_of(in[0]),
                  .gradients = runs_of(in[1]),
                  .means = runs_of(in[2]),
                  .squares = runs_of(in[3]),
                  .steps = runs_of(in[4]),
                  .rate = kRate,
                  .weight_decay = kDecay,
                  .beta1 = 0.9,
                  .beta2 = 0.99,
                  .epsilon = kEpsilon,
                  .maximises = false},
                 rig.stream);
  const auto mean = [&](const Shape& i) { return Sum{0.9 * at(means, i) + 0.1 * at(grad, i), 1}; };
  const auto square = [&](const Shape& i) {
    return Sum{0.99 * at(squares, i) + 0.01 * std::pow(at(grad, i), 2), 1};
  };
  const auto moved = [&](const Shape& i) {
    const Real spread = std::sqrt(square(i).value / (1 - std::pow(0.99, at(steps, i)))) + kEpsilon;
    const Real step = mean(i).value / (1 - std::pow(0.9, at(steps, i))) / spread;
    return Sum{at(x, i) * (1 - kRate * kDecay) - kRate * step, 1};
  };
  return first_of({judge(in[0].read(), tabulate(shape, moved)),
                   judge(in[2].read(), tabulate(shape, mean)),
                   judge(in[3].read(), tabulate(shape, square))});
}

// Philox4x32-10, as Salmon et al. (2011) define it.
uint32_t random_word(math::RandomKey key, uint64_t number) {
  constexpr uint64_t kLow = UINT32_MAX;
  std::array<uint64_t, 4> x{number / 4 & kLow, number / 4 >> 32, key.call & kLow, key.call >> 32};
  for (uint64_t turn = 0; turn < 10; ++turn) {
    const uint64_t a = 0xd2511f53 * x[0];
    const uint64_t b = 0xcd9e8d57 * x[2];
    x = {(b >> 32 ^ x[1] ^ (key.seed + turn * 0x9e3779b9)) & kLow, b & kLow,
         (a >> 32 ^ x[3] ^ ((key.seed >> 32) + turn * 0xbb67ae85)) & kLow, a & kLow};
  }
  return x.at(number % 4);
}

Difference uniform(Rig& rig) {
  const math::RandomKey key{rig.random.bits(), rig.random.bits()};
  const Guarded out = rig.poisoned(Float32, {5003});
  math::draw(out, math::Distribution::Uniform, 0, 1, key, rig.stream);
  return compare(out.read(), Array::of(Float32, {5003}, [&](int64_t i) {
                   return std::ldexp(static_cast<Real>(random_word(key, i) >> 8), -24);
                 }));
}

Difference max_pool(Rig& rig) {
  const Array x = rig.random.noise(Float32, {2, 6, 21, 21}, 1);
  const Array grad = rig.random.exact_values(Float32, {2, 6, 10, 10}, Reduce::Sum);
  const math::Resampling how{math::Filter::MaxPool, 2, {{{3, 2}, {3, 2}}}};
  const Guarded out = rig.poisoned(Float32, grad.shape);
  const Guarded positions = rig.poisoned(Int64, grad.shape);
  const Guarded back = rig.poisoned(Float32, x.shape);
  math::resample(out, &positions, rig.place(x), how, rig.stream);
  math::resample_backward(back, rig.place(grad), &positions, how, rig.stream);

  Array greatest = Array::full(Float32, grad.shape, -kInf);
  Array sums = Array::full(Float32, x.shape, 0);
  for_each_element(grad.shape, [&](const Shape& where, int64_t i) {
    int64_t winner = 0;
    for (int tap = 0; tap < 9; ++tap) {
      const Shape from{where[0], where[1], 2 * where[2] + tap / 3, 2 * where[3] + tap % 3};
      if (at(x, from) <= greatest.values[i].real()) continue;
      greatest.values[i] = x.at(from);
      winner = x.position(from);
    }
    sums.values[winner] += grad.values[i];
  });
  return first_of({compare(out.read(), greatest), judge(back.read(), sums, Reduce::Sum)});
}

Difference upsample(Rig& rig) {
  const Array x = rig.random.noise(Float16, {2, 5, 100}, 1);
  const Guarded out = rig.poisoned(Float16, {2, 5, 400});
  math::resample(out, nullptr, rig.place(x), {math::Filter::Linear, 1}, rig.stream);
  return judge(out.read(), tabulate(shape_of(out), [&](const Shape& i) {
                 const Real place = std::clamp<Real>((i[2] + 0.5) / 4 - 0.5, 0, 99);
                 const auto near = [&](Real j) { return at(x, {i[0], i[1], std::llrint(j)}); };
                 const Real below = std::floor(place);
                 return Sum{std::lerp(near(below), near(std::ceil(place)), place - below), 1};
               }));
}

}  // namespace

void add_maps(Samples& samples) {
  const auto gelu = [](Real x) { return x * std::erfc(-x / std::sqrt(Real{2})) / 2; };
  samples.insert(
      samples.end(),
      {{"map a sum over float32[136, 200] and transposed float16", Float32, add_transposed},
       function_sample("gelu", Op::Gelu, Float32, gelu),
       function_sample("sin", Op::Sin, BFloat16, [](Real x) { return std::sin(x); }),
       function_sample("exp", Op::Exp, Float64, [](Real x) { return std::exp(x); }),
       {"map a product and a norm over a list of float32", Float32, lists},
       {"optimise a list of float32 with AdamW", Float32, adam},
       {"draw uniform float32", Float32, uniform},
       {"resample float32[2, 6, 21, 21] by max pooling, both ways", Float32, max_pool},
       {"resample float16[2, 5, 100] linearly", Float16, upsample}});
}

}  // namespace strew::check
