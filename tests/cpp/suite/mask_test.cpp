#include <sys/mman.h>
#include <unistd.h>

#include "check/reference/subscripts.h"
#include "support/backend.h"

namespace strew::test {
namespace {

using enum DType;

class Mask : public OnEachBackend {
 protected:
  Array draw(const Shape& shape, int64_t rarity) {
    return Array::of(Bool, shape, [&](int64_t /*i*/) { return random.one_in(rarity) ? 1 : 0; });
  }

  Array read(const Tensor& made) const { return values_of(made, stream); }

  void expect_each_operator(const Array& x, const Array& mask, Style style) {
    const Array positions = reference::positions(mask.expand(x.shape));
    const Guarded table = place(x, style);
    const Guarded where = place(mask, random.coin() ? style : any_style());
    SCOPED_TRACE(describe(table) + " where " + describe(where));
    EXPECT_TRUE(
        identical(read(masked_select(table, where, stream)), reference::take(x, positions)));
    EXPECT_TRUE(identical(read(nonzero(where, stream)), reference::nonzero(mask)));

    const Array src = random.values(x.dtype, {positions.count() + 2});
    masked_scatter(table, where, place(src, any_style()), stream);
    const Array used =
        Array::of(x.dtype, positions.shape, [&](int64_t i) { return src.values[i]; });
    EXPECT_TRUE(identical(table.read(), reference::put(x, positions, used)));

    const Array value = Array::full(x.dtype, {}, 77);
    random.coin() ? masked_fill(table, where, 77, stream)
                  : masked_fill(table, where, place(value), stream);
    EXPECT_TRUE(identical(table.read(), reference::put(x, positions, value)));
  }
};
STREW_INSTANTIATE(Mask);

TEST_P(Mask, MatchesTheReferenceOnRandomLayouts) {
  for (int trial = 0; trial < 100; ++trial) {
    const Array x = random.values(random.pick(kWidths), random.shape(random.between(0, 5), 9000));
    expect_each_operator(x, draw(random.narrowed(x.shape), random.pick(std::array{1, 2, 100})),
                         any_style());
  }
}

// A stretch has 2048 elements, until there would be more than 1024 stretches.
TEST_P(Mask, LosesNoElementBetweenStretches) {
  for (const int64_t count : {2047, 2048, 2049, 600'001, (1 << 21) + 1}) {
    const Array x = Array::of(Int32, {count}, [](int64_t i) { return Real(i); });
    const Array mask = draw(x.shape, 3);
    EXPECT_TRUE(identical(read(masked_select(place(x), place(mask), stream)),
                          reference::take(x, reference::positions(mask))))
        << count;
  }
}

// A write to a page that may only be read would crash.
TEST(MaskOnTheCpu, AFillWritesNoOtherElement) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  void* const memory = mmap(nullptr, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_EQ(mprotect(memory, page, PROT_READ | PROT_WRITE), 0);
  auto* const x = reinterpret_cast<float*>(static_cast<char*>(memory) + page) - 19;
  std::array<uint8_t, 99> mask{};
  std::fill_n(mask.begin(), 19, 1);
  masked_fill(View(x, Float32, Layout({99})), View(mask.data(), Bool, Layout({99})), 7);
  EXPECT_EQ(std::count(x, x + 99, 7), 19);
  munmap(memory, 2 * page);
}

TEST_P(Mask, AnyByteButZeroIsTrue) {
  const Guarded bytes = list(UInt8, {0, 2, 128, 0, 255});
  const ConstView mask(bytes.data(), Bool, bytes, bytes.device());
  EXPECT_TRUE(
      identical(read(masked_select(bytes, mask, stream)), Array::list(UInt8, {2, 128, 255})));
  const Guarded x = list(UInt8, {1, 2, 3, 4, 5});
  masked_fill(x, mask, 9, stream);
  EXPECT_TRUE(identical(x.read(), Array::list(UInt8, {1, 9, 9, 4, 9})));
}

TEST_P(Mask, NonzeroFindsNanAndSubnormalsButNoNegativeZero) {
  const Guarded x = list(Float32, {-0.0L, kNan, 0, tiniest_of(Float32), -kInf});
  EXPECT_TRUE(identical(read(nonzero(x, stream)), {Int64, {3, 1}, {1, 3, 4}}));
  EXPECT_EQ(shape_of(nonzero(x.select(0, 1), stream)), (Shape{1, 0}));
  EXPECT_EQ(shape_of(nonzero(x.slice(0, 0, 0), stream)), (Shape{0, 1}));
}

TEST_P(Mask, AListThatIsTooShortIsABadIndex) {
  const Guarded out = place(Array::full(Float32, {5000}, 0), Style::Offset);
  const Guarded mask = place(Array::full(Bool, {}, 1));
  for (const int64_t length : {0, 4999}) {
    const Guarded src = place(Array::full(Float32, {length}, 1));
    const auto error = bad_index_of([&] { masked_scatter(out, mask, src, stream); });
    ASSERT_TRUE(error);
    EXPECT_EQ(std::pair(error->index(), error->bound()), std::pair(length, length));
    EXPECT_EQ(out.read().values.back(), Number(0));
  }
}

TEST_P(Mask, RejectsBadArgumentsBeforeWriting) {
  const Guarded x = poisoned(Int8, {3, 4});
  const Guarded mask = place(draw({4}, 1));
  EXPECT_ERROR(DTypeError, "must be bool", masked_select(x, x, stream));
  EXPECT_ERROR(ShapeError, "broadcast to one shape",
               masked_select(x.permute({1, 0}), mask, stream));
  EXPECT_ERROR(ShapeError, "does not broadcast", masked_fill(x, mask.expand({1, 3, 4}), 1, stream));
  EXPECT_ERROR(ValueError, "overflow", masked_fill(x, mask, 128, stream));
  EXPECT_ERROR(OverlapError, "overlaps src", masked_scatter(x, mask, x.reshape({12}), stream));
  EXPECT_TRUE(x.is_untouched());
}

}  // namespace
}  // namespace strew::test
