#include "check/reference/counts.h"
#include "support/backend.h"

namespace strew::test {
namespace {

using enum DType;

class Repeat : public OnEachBackend {
 protected:
  void expect_index(const Array& repeats, DType dtype) {
    const Array index = reference::repeat_interleave(dtype, repeats);
    const Guarded out = poisoned(dtype, index.shape, Style::Offset);
    repeat_interleave(out, place(repeats, any_style()), stream);
    EXPECT_TRUE(identical(out.read(), index)) << repeats.count();
  }
};
STREW_INSTANTIATE(Repeat);

TEST_P(Repeat, MatchesTheReferenceForShortLongAndEmptyRuns) {
  for (int trial = 0; trial < 60; ++trial) {
    const Shape shape{random.size(9) - 1};
    expect_index(random.indices(random.coin() ? Int32 : Int64, shape, random.size(7),
                                random.pick(kPatterns)),
                 random.coin() ? Int32 : Int64);
  }
}

// A stretch has 2048 repeats, and a GPU's block adds up 256 stretches at a time.
TEST_P(Repeat, LosesNoElementBetweenStretches) {
  for (const int64_t count : {1024, 1025, 2048, 2049, 600'001}) {
    expect_index(random.indices(Int64, {count}, 3), Int32);
  }
}

// A GPU sums in limbs of 21 bits.
TEST_P(Repeat, AWrongSumIsNamedHoweverLarge) {
  const Guarded out = poisoned(Int64, {5000});
  for (const int64_t each : {1, 3, (1 << 30) + 12'345}) {
    const Guarded repeats = place(Array::full(Int64, {4100}, Real(each)));
    const auto error = bad_index_of([&] { repeat_interleave(out, repeats, stream); });
    ASSERT_TRUE(error);
    const std::string sum = (each > 3 ? "at least " : "") + std::to_string(4100 * each);
    EXPECT_THAT(error->what(),
                testing::EndsWith("the lengths sum to " + sum + " rather than 5000"));
    EXPECT_NO_THROW(out.read());
  }
}

TEST_P(Repeat, NeitherNegativeNorHugeRepeatsCancel) {
  const Guarded out = poisoned(Int64, {4});
  const auto negative =
      bad_index_of([&] { repeat_interleave(out, list(Int32, {3, -1, 2}), stream); });
  ASSERT_TRUE(negative);
  EXPECT_STREQ(negative->what(), "repeat_interleave: length -1 is negative (at position 1)");
  const Real huge = 0x1p62L;
  EXPECT_TRUE(bad_index_of(
      [&] { repeat_interleave(out, list(Int64, {huge, huge, huge, huge, 4}), stream); }));
}

}  // namespace
}  // namespace strew::test
