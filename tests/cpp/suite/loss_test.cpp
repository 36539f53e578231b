#include "check/reference/counts.h"
#include "support/backend.h"

namespace strew::test {
namespace {

using enum DType;
using reference::Labelling;

constexpr std::array kReductions{LossReduction::None, LossReduction::Mean, LossReduction::Sum};

class Loss : public OnEachBackend {
 protected:
  Labelling draw(const Shape& shape, int dim, LossReduction reduction, DType index = Int64) {
    Shape of_labels = shape;
    of_labels.erase(of_labels.begin() + dim);
    return {shape, dim, random.indices(index, of_labels, shape[dim]), reduction};
  }

  void expect_both_ways(const Array& x, const Labelling& labelling, Style style = Style::Dense) {
    const auto [loss, total] = reference::nll_loss(x, labelling);
    const Guarded labels = place(labelling.labels, style);
    const Guarded weights = place(labelling.weights.value_or(x), any_style());
    LossOptions options{.reduction = labelling.reduction, .ignored = labelling.ignored};
    if (labelling.weights) options.weights = weights;
    const Guarded out = poisoned(x.dtype, loss.values.shape, style);
    const Guarded total_weight = poisoned(x.dtype, {});
    const Guarded table = place(x, style);
    SCOPED_TRACE(describe(table) + " by " + describe(labels));
    nll_loss(out, total_weight, table, labelling.dim, labels, options, stream);
    EXPECT_TRUE(reference::agree(out.read(), loss));
    EXPECT_TRUE(reference::agree(total_weight.read(), total));

    const Array grad = random.noise(x.dtype, loss.values.shape, 3);
    const Guarded gradient = poisoned(x.dtype, x.shape, style);
    nll_loss_backward(gradient, place(grad, style), total_weight, labelling.dim, labels, options,
                      stream);
    const Real divisor = total_weight.read().values[0].real();
    EXPECT_TRUE(
        reference::agree(gradient.read(), reference::nll_loss_backward(grad, divisor, labelling)));
  }
};
STREW_INSTANTIATE(Loss);

TEST_P(Loss, MatchesTheReferenceOnRandomLayouts) {
  for (int trial = 0; trial < 48; ++trial) {
    const DType dtype = kFloats.at(trial % 4);
    const Shape shape = random.shape(random.between(1, 3), 4000);
    const int dim = static_cast<int>(random.between(0, std::ssize(shape) - 1));
    Labelling labelling =
        draw(shape, dim, kReductions.at(trial % 3), dtype == Float32 ? Int32 : Int64);
    if (random.coin()) {
      labelling.weights =
          Array::of(dtype, {shape[dim]}, [&](int64_t /*i*/) { return random.real(0.1, 1); });
    }
    if (random.coin()) {
      labelling.ignored = random.pick(std::array<int64_t, 3>{-100, 0, shape[dim]});
      for (Number& label : labelling.labels.values) {
        if (random.one_in(4)) label = Real(*labelling.ignored);
      }
    }
    expect_both_ways(random.noise(dtype, shape, 9), labelling, any_style());
  }
}

// A GPU's block takes 512 or 1024 labels, and one more block adds up 256 blocks at a time. A
// stretch on the CPU has 2048.
TEST_P(Loss, LosesNoLabelBetweenBlocks) {
  for (const int64_t count : {512, 513, 1024, 1025, 2048, 2049, 270'000}) {
    expect_both_ways(random.noise(Float32, {count, 2}, 9),
                     draw({count, 2}, 1, LossReduction::Mean));
  }
}

TEST_P(Loss, TheGradientIsWholeWhetherOrNotItsKernelWritesTheZeros) {
  for (const Shape& shape : {Shape{1024, 3, 32}, {1023, 3, 32}, {1100, 3, 31}, {2, 3, 20'001}}) {
    Labelling labelling = draw(shape, 1, LossReduction::Sum);
    labelling.ignored = 1;
    expect_both_ways(random.noise(Float32, shape, 9), labelling, Style::Padded);
  }
}

TEST_P(Loss, AnIgnoredLabelHidesItsInfinityOrNan) {
  const Array x{Float32, {3, 2}, {-kInf, kNan, kNan, -2, -kInf, kNan}};
  for (const LossReduction reduction : kReductions) {
    expect_both_ways(x, {x.shape, 1, Array::list(Int64, {0, 1, 0}), reduction, {}, 0});
  }
}

TEST_P(Loss, AMeanOfNothingIsNanAndItsGradientIsZero) {
  for (const int64_t count : {0, 5}) {
    for (const LossReduction reduction : kReductions) {
      expect_both_ways(random.noise(Float32, {count, 3}, 9),
                       {{count, 3}, 1, Array::full(Int64, {count}, -100), reduction, {}, -100});
    }
  }
}

TEST_P(Loss, AMeanDividesByANegativeTotalWeight) {
  Labelling labelling = draw({9, 2}, 1, LossReduction::Mean);
  labelling.weights = Array::list(Float32, {-0.3L, -7});
  expect_both_ways(random.noise(Float32, {9, 2}, 9), labelling);
}

TEST_P(Loss, ATotalWeightThatOverflowsFloat16StillGivesAGradient) {
  for (const auto& [count, weight] : {std::pair{65'504, 0}, {65'520, 0}, {9, 30'000}}) {
    Labelling labelling = draw({count, 2}, 1, LossReduction::Mean);
    const Guarded labels = place(labelling.labels);
    const Guarded weights = place(Array::full(Float16, {2}, weight));
    LossOptions options;
    if (weight != 0) labelling.weights = weights.read();
    if (weight != 0) options.weights = weights;
    const Guarded loss = poisoned(Float16, {});
    const Guarded total = poisoned(Float16, {});
    const Guarded x = place(Array::full(Float16, labelling.shape, -1024));
    nll_loss(loss, total, x, 1, labels, options, stream);
    nll_loss_backward(x, loss, total, 1, labels, options, stream);
    EXPECT_TRUE(reference::agree(
        x.read(), reference::nll_loss_backward(Array::full(Float16, {}, 1024),
                                               count * std::max(weight, 1), labelling)));
  }
}

TEST_P(Loss, ABadLabelIsNamedAndTouchesNothingOutside) {
  const Guarded x = place(random.noise(Float32, {2, 3, 2}, 9));
  const Guarded loss = poisoned(Float32, {});
  const Guarded total = poisoned(Float32, {});
  for (const int64_t bad : {int64_t{3}, int64_t{-1}, int64_t{1} << 32}) {
    const Guarded labels = place({Int64, {2, 2}, {0, -100, Real(bad), 2}});
    const LossOptions options{.ignored = -100};
    for (const auto& error :
         {bad_index_of([&] { nll_loss(loss, total, x, 1, labels, options, stream); }),
          bad_index_of([&] { nll_loss_backward(x, loss, total, 1, labels, options, stream); })}) {
      ASSERT_TRUE(error);
      EXPECT_EQ(std::tuple(error->index(), error->position(), error->bound()),
                std::tuple(bad, 2, 3));
    }
    EXPECT_NO_THROW(x.read());
  }
}

TEST_P(Loss, RejectsBadArgumentsBeforeWriting) {
  const Guarded x = place(Array::full(Float32, {4, 3}, 0));
  const Guarded labels = place(Array::full(Int64, {4}, 0));
  const Guarded out = poisoned(Float32, {});
  const Guarded total = poisoned(Float32, {});
  EXPECT_ERROR(ShapeError, "differ only by dim 0", nll_loss(out, total, x, 0, labels, {}, stream));
  EXPECT_ERROR(ShapeError, "must be [4] and []",
               nll_loss(out, total, x, 1, labels, {LossReduction::None}, stream));
  EXPECT_ERROR(ShapeError, "each of 3 classes",
               nll_loss(out, total, x, 1, labels, {.weights = x.select(1, 0)}, stream));
  EXPECT_ERROR(OverlapError, "overlaps out", nll_loss(out, out, x, 1, labels, {}, stream));
  EXPECT_TRUE(out.is_untouched() && total.is_untouched());
}

}  // namespace
}  // namespace strew::test
