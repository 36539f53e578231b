// The benchmark's figures count only because it notices what goes wrong.
#include "backends/measure.h"

#include <gmock/gmock.h>

#include <cmath>

namespace strew::bench {
namespace {

using testing::HasSubstr;

constexpr int64_t kLong = 3'000'001;  // Too long to be compared whole.

int turn = 0;

// A job that writes ones, but for `odd` at `position` when it is the second to be made.
Case ones_but(int64_t position, double odd, Match match) {
  Tensor out = Tensor::allocate({kLong}, DType::Float32);
  fill(out, 1);
  if (turn++ == 1) fill(out.select(0, position), odd);
  return {[] {}, [out] { return out; }, match};
}

std::vector<Outcome> outcomes_of(Case (*make)(const Maker&)) {
  static Inputs inputs;
  turn = 0;
  const Setting setting{.devices = std::vector(3, Device::cpu()), .batch_seconds = 1e-5};
  return measure({"test/job", make}, setting, inputs).outcomes;
}

TEST(Bench, NoticesOneWrongBitAtEitherEnd) {
  const auto first = outcomes_of([](auto&) { return ones_but(0, 1 + 0x1p-23, Match::Exact); });
  const auto last = outcomes_of([](auto&) { return ones_but(-1, 1 + 0x1p-23, Match::Exact); });
  for (const std::vector<Outcome>& outcomes : {first, last}) {
    EXPECT_THAT(outcomes[1].failure, HasSubstr("WRONG RESULT in 1 of"));
    EXPECT_EQ(outcomes[2].failure, "");
  }
}

TEST(Bench, AllowsRoundingAndNoMore) {
  EXPECT_EQ(outcomes_of([](auto&) { return ones_but(0, 1.00001, Match::Close); })[1].failure, "");
  EXPECT_NE(outcomes_of([](auto&) { return ones_but(0, 1.0001, Match::Close); })[1].failure, "");
  EXPECT_NE(outcomes_of([](auto&) { return ones_but(0, NAN, Match::Close); })[1].failure, "");
}

TEST(Bench, GoesOnAfterAnError) {
  const auto outcomes = outcomes_of([](auto&) { return ones_but(kLong, 0, Match::Exact); });
  EXPECT_THAT(outcomes[1].failure, HasSubstr("select"));
  EXPECT_FALSE(outcomes[1].us);
  EXPECT_EQ(outcomes[2].failure, "");
  EXPECT_GT(outcomes[2].us, 0);
}

}  // namespace
}  // namespace strew::bench
