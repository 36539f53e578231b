#include <gmock/gmock.h>

#include <set>

#include "plan/copy.h"
#include "plan/overlap.h"
#include "support/reference.h"

namespace strew::test {
namespace {

using enum DType;

View view_at(int64_t offset, DType dtype, const Shape& shape, const Shape& strides) {
  return {Operand(nullptr, dtype).at(4096 + offset), dtype, Layout(shape, strides)};
}

CopyPlan plan_into_dense(const View& src) {
  return plan_copy(
      walk_of(View(view_at(0, src.dtype(), {}, {}).data(), src.dtype(), Layout(src.shape())), src));
}

TEST(CopyPlan, NamesThePatternAfterMerging) {
  EXPECT_EQ(plan_into_dense(view_at(0, Int32, {3, 1, 5}, {5, 99, 1})).pattern, CopyPattern::Dense);
  EXPECT_EQ(plan_into_dense(view_at(0, Int32, {3, 5}, {6, 1})).pattern, CopyPattern::Rows);
  EXPECT_EQ(plan_into_dense(view_at(0, Int32, {3, 5}, {1, 0})).pattern, CopyPattern::Rows);

  const CopyPlan nhwc = plan_into_dense(view_at(0, Int32, {2, 5, 7, 3}, {105, 7, 1, 35}));
  EXPECT_EQ(nhwc.pattern, CopyPattern::Transpose);
  EXPECT_EQ(nhwc.walk.axes.size(), 3);
}

TEST(CopyPlan, WidensAsFarAsAddressesAndStridesAllow) {
  const auto word = [](int64_t offset, int64_t width, int64_t stride) {
    return plan_into_dense(view_at(offset, Int16, {3, width}, {stride, 1}))
        .walk.operands[kSrc]
        .size();
  };
  EXPECT_EQ(word(0, 16, 32), 16);
  EXPECT_EQ(word(4, 16, 32), 8);
  EXPECT_EQ(word(0, 18, 32), 4);
  EXPECT_EQ(word(0, 16, 33), 2);
}

TEST(Walk, PiecesCoverEveryStepOnce) {
  Random random;
  for (int trial = 0; trial < 200; ++trial) {
    const Layout layout(random.shape(random.between(1, 4), 500));
    Walk walk;
    for (int d = layout.rank(); d-- > 0;) walk.axes.push_back({layout.size(d), {layout.stride(d)}});
    const int64_t limit = random.between(1, layout.count());
    Shape visits(layout.count());
    for_each_piece(walk, limit, [&](const Walk& piece) {
      EXPECT_LE(piece.count(), limit);
      for_each_step(piece, 0, piece.count(),
                    [&](const Offsets& at) { ++visits.at(piece.operands[0].address_at(at[0])); });
    });
    EXPECT_THAT(visits, testing::Each(1));
  }
}

std::multiset<uintptr_t> bytes_of(const View& view) {
  std::multiset<uintptr_t> bytes;
  for_each_element(shape_of(view), [&](const Shape& at, int64_t /*i*/) {
    const int64_t offset =
        std::inner_product(at.begin(), at.end(), view.strides().begin(), int64_t{0});
    for (int b = 0; b < size_of(view.dtype()); ++b)
      bytes.insert(Operand(view).address_at(offset) + b);
  });
  return bytes;
}

TEST(Overlap, AgreesWithEnumeratingTheBytes) {
  Random random;
  const auto any_view = [&] {
    const Shape shape = random.shape(random.between(0, 3), 20);
    Shape strides(shape.size());
    for (int64_t& stride : strides) stride = random.between(-12, 12);
    return view_at(random.between(0, 20), random.coin() ? Int16 : Int32, shape, strides);
  };
  for (int trial = 0; trial < 5000; ++trial) {
    const View a = any_view();
    const View b = random.coin() ? any_view() : View(any_view().data(), a.dtype(), a);
    const auto in_a = bytes_of(a);
    const auto in_b = bytes_of(b);
    EXPECT_EQ(overlaps(a, b),
              std::ranges::any_of(in_a, [&](uintptr_t at) { return in_b.contains(at); }));
    EXPECT_EQ(overlaps_itself(a), std::ranges::adjacent_find(in_a) != in_a.end());
  }
}

}  // namespace
}  // namespace strew::test
