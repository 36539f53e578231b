#include <numeric>

#include "support/backend.h"

namespace strew::test {
namespace {

using enum DType;
using testing::ElementsAre;

Tensor ramp(Ints shape) {
  Tensor x = Tensor::allocate(shape, Int64);
  std::iota(static_cast<int64_t*>(x.data()), static_cast<int64_t*>(x.data()) + x.count(), 0);
  return x;
}

Shape values_of(const Tensor& x) {
  const Tensor dense = x.contiguous();
  return {static_cast<int64_t*>(dense.data()), static_cast<int64_t*>(dense.data()) + x.count()};
}

TEST(Tensor, SlicesAsPythonDoes) {
  const Tensor x = ramp({6});
  EXPECT_THAT(values_of(x.slice(0, 1, 100, 2)), ElementsAre(1, 3, 5));
  EXPECT_THAT(values_of(x.slice(0, -2, {})), ElementsAre(4, 5));
  EXPECT_THAT(values_of(x.slice(0, {}, {}, -2)), ElementsAre(5, 3, 1));
  EXPECT_THAT(values_of(x.slice(0, {}, {}, INT64_MIN)), ElementsAre(5));
  EXPECT_THAT(values_of(x.slice(0, 4, 2)), ElementsAre());
  EXPECT_THAT(values_of(x.select(0, -1)), ElementsAre(5));
  EXPECT_THROW(x.select(0, 6), IndexError);
  EXPECT_THROW(x.slice(0, 0, 1, 0), ValueError);
}

TEST(Tensor, RearrangesDimensionsWithoutCopying) {
  const Tensor x = ramp({2, 3});
  EXPECT_THAT(values_of(x.permute({-1, 0})), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(values_of(x.slice(1, 0, 1).expand({-1, 2})), ElementsAre(0, 0, 3, 3));
  EXPECT_THAT(x.unsqueeze(-1).unsqueeze(0).shape(), ElementsAre(1, 2, 3, 1));
  EXPECT_THAT(x.unsqueeze(-1).unsqueeze(0).squeeze().shape(), ElementsAre(2, 3));
  EXPECT_EQ(x.permute({1, 0}).unsqueeze(1).data(), x.data());
  EXPECT_ERROR(ShapeError, "once", x.permute({0, 0}));
  EXPECT_ERROR(ShapeError, "only dimensions of size 1", x.expand({4, 3}));
}

TEST(Tensor, ReshapesOnlyWhatStridesCanExpress) {
  const Tensor columns = ramp({4, 6}).slice(1, 0, 4);
  EXPECT_EQ(values_of(columns.reshape({2, -1, 1, 2, 2})), values_of(columns));
  EXPECT_ERROR(ShapeError, "call contiguous first", columns.reshape({16}));
  EXPECT_ERROR(ShapeError, "does not match", columns.reshape({5, -1}));
}

TEST(Tensor, AsStridedStaysInsideTheStorage) {
  const Tensor tail = ramp({9}).slice(0, 4, {});
  EXPECT_THAT(values_of(tail.as_strided({2}, {2})), ElementsAre(4, 6));
  EXPECT_THAT(values_of(tail.as_strided({2}, {-2}, 3)), ElementsAre(3, 1));
  EXPECT_THROW(tail.as_strided({2}, {5}), ShapeError);
  EXPECT_THROW(tail.as_strided({2}, {-5}), ShapeError);
  EXPECT_THROW(tail.as_strided({2}, {1}, INT64_MAX), ShapeError);
  EXPECT_THROW(tail.as_strided({5}, {int64_t{1} << 62}), ShapeError);
}

TEST(Layout, RejectsWhatArithmeticCannotHold) {
  EXPECT_THROW(Layout({2, -1}), ShapeError);
  EXPECT_THROW(Layout(Shape(kMaxRank + 1, 1)), ShapeError);
  EXPECT_THROW(Layout({int64_t{1} << 32, int64_t{1} << 32}), ShapeError);
  EXPECT_THROW(Layout({2, 2}, {1}), ShapeError);
}

using Materialise = OnEachBackend;
STREW_INSTANTIATE(Materialise);

TEST_P(Materialise, CopiesOnlyWhenSomethingChanges) {
  const Tensor x = ramp({2, 3}).to(GetParam());
  EXPECT_EQ(x.contiguous().data(), x.data());
  EXPECT_EQ(x.to(Int64).data(), x.data());
  const Tensor turned = x.permute({1, 0}).to(Complex64).conj().contiguous();
  EXPECT_FALSE(turned.is_conjugate());
  EXPECT_THAT(values_of(turned.to(Int64).to(Device::cpu())), ElementsAre(0, 3, 1, 4, 2, 5));
}

}  // namespace
}  // namespace strew::test
