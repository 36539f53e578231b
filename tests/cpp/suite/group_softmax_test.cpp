#include "support/backend.h"
#include "support/reference.h"

namespace strew::test {
namespace {

using enum DType;
using enum SoftmaxKind;
using reference::by_group;

class GroupSoftmax : public OnEachBackend {
 protected:
  void check(DType dtype, const Shape& shape, int dim, const Array& index, int64_t size,
             SoftmaxKind kind, std::optional<Style> fixed = Style::Dense) {
    const auto style = [&] { return fixed ? *fixed : any_style(); };
    const bool log = kind == Log;
    const Grouping grouping = Grouping::of_index(place(index), size, kPadding, stream);
    const Array x = random.noise(dtype, shape, 12);
    const Guarded y = poisoned(dtype, shape, style());
    SCOPED_TRACE(describe(y) + " along " + std::to_string(dim) + (log ? ", log" : ""));
    softmax_groups(y, dim, grouping, place(x, style()), kind, stream);
    const Array saved = y.read();
    EXPECT_TRUE(reference::agree(
        saved, by_group(x, x, dim, index, log ? -kInf : 0,
                        [&](auto&& line, auto&&) { return reference::softmax(line, 0, log); })));

    const Array grad = random.noise(dtype, shape, 2);
    const Guarded out = place(grad, style());
    softmax_groups_backward(out, dim, grouping, out, y, kind, stream);
    EXPECT_TRUE(reference::agree(out.read(),
                                 by_group(grad, saved, dim, index, 0, [&](auto&& g, auto&& line) {
                                   return reference::softmax_backward(g, line, 0, log);
                                 })));
  }

  Array padded_zipf(int64_t entries, int64_t size) {
    Array index = random.indices(Int64, {entries}, size, Pattern::Zipf);
    for (int64_t i = 2; i < entries; i += 9) index.values[i] = kPadding;
    return index;
  }
};

STREW_INSTANTIATE(GroupSoftmax);

TEST_P(GroupSoftmax, TakesEveryFormAndDType) {
  for (const DType dtype : kFloats) {
    for (const SoftmaxKind kind : {Plain, Log})
      check(dtype, {1500, 4}, 0, padded_zipf(1500, 40), 44, kind);
  }
}

TEST_P(GroupSoftmax, TakesAnyDimensionAndLayout) {
  for (int trial = 0; trial < 40; ++trial) {
    Shape shape = random.shape(random.between(1, 3), 150);
    const auto dim = static_cast<int>(random.between(0, std::ssize(shape) - 1));
    shape[dim] = random.size(9);
    const int64_t size = random.size(6);
    check(Float32, shape, dim, padded_zipf(shape[dim], size), size, Plain, std::nullopt);
  }
  check(Float32, {600, 130}, 0, padded_zipf(600, 3), 3, Plain);
}

// On both sides of a GPU's pieces and levels, and of the CPU's tiles and segments.
TEST_P(GroupSoftmax, TakesGroupsOfEveryLength) {
  const Shape lengths{1, 2, 63, 64, 127, 128, 129, 512, 513, 1024, 1025, 8191, 8192, 40'000};
  std::vector<Number> labels;
  for (size_t group = 0; group < lengths.size(); ++group)
    labels.insert(labels.end(), lengths[group], Real(group));
  random.shuffle(labels);
  check(Float32, {std::ssize(labels)}, 0, Array::list(Int32, labels), std::ssize(lengths), Plain);
}

TEST_P(GroupSoftmax, TreatsMasksAsTheDenseOneDoes) {
  for (const int64_t repeats : {1, 1500}) {
    // Groups that are masked in part and whole, and that hold NaN, +inf and huge values.
    const std::array values{Real(0), -kInf, -kInf,   -kInf,       kNan,
                            Real(1), kInf,  Real(1), Real(-1e30), Real(-2e30)};
    const Shape shape{repeats * std::ssize(values)};
    const Array index =
        Array::of(Int64, shape, [](int64_t i) { return std::floor(Real(i % 10) / 2); });
    const Grouping grouping = Grouping::of_index(place(index), 5, {}, stream);
    for (const SoftmaxKind kind : {Plain, Safe}) {
      const Guarded x = place(Array::of(Float32, shape, [&](int64_t i) { return values[i % 10]; }));
      softmax_groups(x, 0, grouping, x, kind, stream);
      const Real share = Real(1) / repeats;
      const Real masked = kind == Safe ? 0 : kNan;
      const std::array<Real, 10> results{share, 0,    masked, masked, kNan,
                                         kNan,  kNan, kNan,   share,  0};
      const Array expected = Array::of(Float32, shape, [&](int64_t i) { return results[i % 10]; });
      EXPECT_TRUE(close(x.read(), expected, [&](int64_t i) { return results[i % 10] * 1e-6; }));
    }
  }
}

TEST_P(GroupSoftmax, TakesOffsetsAndNoGroupsAtAll) {
  const Guarded x = list(Float32, {9, 1, 1, 5, 9});
  softmax_groups(x, 0, Grouping::of_offsets(list(Int64, {1, 3, 3, 4}), 5, stream), x, Plain,
                 stream);
  EXPECT_TRUE(identical(x.read(), Array::list(Float32, {0, 0.5, 0.5, 1, 0})));
  softmax_groups(x, 0, Grouping::of_offsets(list(Int64, {0}), 5, stream), x, Plain, stream);
  EXPECT_TRUE(identical(x.read(), Array::full(Float32, {5}, 0)));
}

TEST_P(GroupSoftmax, RejectsBadArgumentsBeforeWriting) {
  const Guarded index = list(Int64, {0, 1, 1});
  const Grouping grouping = Grouping::of_index(index, 2, {}, stream);
  const Guarded out = poisoned(Float32, {3});
  const auto run = [&](const View& y, const ConstView& x) {
    softmax_groups(y, 0, grouping, x, Plain, stream);
  };
  EXPECT_ERROR(ShapeError, "the grouping's 3 entries", run(out.slice(0, 0, 2), out.slice(0, 0, 2)));
  EXPECT_ERROR(DTypeError, "one dtype", run(out, list(Float16, {1, 2, 3})));
  EXPECT_ERROR(DTypeError, "it must be float16", run(index, index));
  EXPECT_ERROR(OverlapError, "out overlaps x", run(out, out.slice(0, {}, {}, -1)));
  EXPECT_TRUE(out.is_untouched());
}

using GroupSoftmaxThreads = GroupSoftmax;
STREW_INSTANTIATE_ON(GroupSoftmaxThreads, Device::cpu());

TEST_P(GroupSoftmaxThreads, ChangeNoBit) {
  const Grouping grouping = Grouping::of_index(place(padded_zipf(30'000, 20)), 20, kPadding);
  const Guarded x = place(random.noise(Float32, {30'000, 3}, 12));
  const auto result_on = [&](int threads) {
    Backwards executor(threads);
    const Guarded y = poisoned(Float32, {30'000, 3});
    softmax_groups(y, 0, grouping, x, Plain, stream.with(executor));
    EXPECT_EQ(executor.tasks > 1, threads > 1);
    return y.read();
  };
  EXPECT_TRUE(identical(result_on(7), result_on(1)));
}

}  // namespace
}  // namespace strew::test
