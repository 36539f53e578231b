#include "support/backend.h"
#include "support/reference.h"

namespace strew::test {
namespace {

using enum DType;
using Gather = OnEachBackend;
STREW_INSTANTIATE(Gather);

TEST_P(Gather, MatchesTheReferenceOnRandomLayouts) {
  for (int trial = 0; trial < 300; ++trial) {
    const Array x = random.values(random.pick(kWidths), random.shape(random.between(1, 7), 5000));
    const auto dim = static_cast<int>(random.between(0, std::ssize(x.shape) - 1));
    Shape shape = x.shape;
    for (int64_t& extent : shape) extent = random.coin() ? extent : random.between(1, extent);
    shape[dim] = random.between(1, 20);
    Shape stored = shape;
    for (int64_t& extent : stored) extent = random.between(0, 3) == 0 ? 1 : extent;
    const Array index = random.indices(random.coin() ? Int32 : Int64, stored, x.shape[dim]);

    const Guarded table = place(x, any_style());
    const Guarded out = poisoned(x.dtype, shape, any_style());
    SCOPED_TRACE(describe(table) + " along " + std::to_string(dim) + " to " + describe(out));
    gather(out, table, dim, place(index, any_style()).expand(shape), stream);
    EXPECT_TRUE(identical(out.read(), reference::gather(x, dim, index.expand(shape))));
  }
}

TEST_P(Gather, SelectsSlicesOfEveryWidth) {
  for (const DType dtype : kWidths) {
    for (const int64_t width : {1, 2, 3, 4, 8, 16, 100, 2000}) {
      for (const int dim : {0, 1}) {
        const Array x = random.values(dtype, {37, width});
        const Array index = random.indices(Int64, {dim == 0 ? 120 : 2 * width}, x.shape[dim]);
        Shape shape = x.shape;
        shape[dim] = index.count();
        const Guarded out = poisoned(dtype, shape);
        SCOPED_TRACE(describe(out));
        index_select(out, place(x, random.coin() ? Style::Dense : any_style()), dim,
                     place(index, any_style()), stream);
        EXPECT_TRUE(
            identical(out.read(), reference::gather(x, dim, reference::spread(index, dim, shape))));
      }
    }
  }
}

TEST_P(Gather, Conjugates) {
  const Guarded out = poisoned(Complex64, {2});
  gather(out, list(Complex64, {{1, 2}, {3, 4}}).conj(), 0, list(Int64, {1, 0}), stream);
  EXPECT_TRUE(identical(out.read(), Array::list(Complex64, {{3, -4}, {1, -2}})));
}

TEST_P(Gather, TreatsRank0AsOneElement) {
  const Guarded out = poisoned(Float32, {2});
  gather(out, place(Array::full(Float32, {}, 6)), -1, list(Int64, {0, 0}), stream);
  EXPECT_TRUE(identical(out.read(), Array::list(Float32, {6, 6})));
}

TEST_P(Gather, ReportsABadIndexAndCarriesOn) {
  const Array x = random.values(Float32, {4, 5});
  for (const int64_t bad : {int64_t{-1}, int64_t{5}, (int64_t{1} << 32) + 1, INT64_MIN}) {
    Array index = Array::full(Int64, {4, 3}, 2);
    const Array expected = reference::gather(x, 1, index);
    const Guarded good = place(index);
    index.values[7] = static_cast<Real>(bad);
    const Guarded table = place(x);
    const Guarded wrong = place(index, Style::Transposed);
    const Guarded out = poisoned(Float32, index.shape);

    const auto error = bad_index_of([&] { gather(out, table, 1, wrong, stream); });
    ASSERT_TRUE(error);
    EXPECT_EQ(
        std::tuple(error->op(), error->dim(), error->index(), error->position(), error->bound()),
        std::tuple("gather", 1, bad, 7, 5));
    if (!on_cpu()) {
      EXPECT_EQ(out.read().values[7], Number{0});
    }
    gather(out, table, 1, good, stream);
    EXPECT_TRUE(identical(out.read(), expected));
  }
}

TEST_P(Gather, FindsNothingInAnEmptyInput) {
  const Guarded out = poisoned(Float32, {1});
  const Guarded x = poisoned(Float32, {0});
  const Guarded index = list(Int64, {0});
  EXPECT_TRUE(bad_index_of([&] { gather(out, x, 0, index, stream); }));
}

TEST_P(Gather, RejectsBadArgumentsBeforeWriting) {
  const Guarded x = poisoned(Float32, {4, 7});
  const Guarded index = place(Array::full(Int64, {4, 9}, 0));
  const Guarded out = poisoned(Float32, {4, 9});
  EXPECT_ERROR(ShapeError, "index [4, 9] is larger than x [4, 7] in dimension 1",
               gather(out, x, 0, index, stream));
  EXPECT_ERROR(ShapeError, "dim 2 is out of range", gather(out, x, 2, index, stream));
  EXPECT_ERROR(ShapeError, "one rank", gather(out, x.select(0, 0), 0, index, stream));
  EXPECT_ERROR(ShapeError, "one shape", gather(out.slice(0, 0, 2), x, 1, index, stream));
  EXPECT_ERROR(ShapeError, "rank must be 0 or 1", index_select(out, x, 1, index, stream));
  EXPECT_ERROR(DTypeError, "int32 or int64", gather(out, x, 1, poisoned(Int16, {4, 9}), stream));
  EXPECT_ERROR(DTypeError, "one dtype", gather(out, index, 1, index, stream));
  EXPECT_ERROR(OverlapError, "out overlaps x", gather(out, out, 1, index, stream));
  EXPECT_TRUE(out.is_untouched());
}

}  // namespace
}  // namespace strew::test
