// `skip_padding` gives what the same call gives on a table with one more slot, for the padding.
#include "support/backend.h"
#include "support/reference.h"

namespace strew::test {
namespace {

using enum DType;
using enum Reduce;
using reference::spread;

class Padding : public OnEachBackend {
 protected:
  Array padded_indices(DType dtype, const Shape& shape, int64_t bound) {
    return Array::of(dtype, shape, [&](int64_t /*i*/) {
      return static_cast<Real>(bound > 0 && random.between(0, 3) > 0 ? random.between(0, bound - 1)
                                                                     : kPadding);
    });
  }

  static Array with_spare_slot(Array index, int64_t bound) {
    std::ranges::replace(index.values, Number(kPadding), Number(bound));
    return index;
  }

  // Cut, or extended with zeros.
  static Array resized(const Array& x, int dim, int64_t size) {
    Shape shape = x.shape;
    shape[dim] = size;
    Array result = Array::full(x.dtype, shape, 0);
    for_each_element(shape, [&](const Shape& at, int64_t i) {
      if (at[dim] < x.shape[dim]) result.values[i] = x.at(at);
    });
    return result;
  }

  // A bad index among the padding must still be found, at whichever end.
  template <typename Call>
  void expect_finds_bad_index(Array index, const Call& call) {
    const int64_t position = random.coin() ? 0 : index.count() - 1;
    index.values[position] = -2;
    const Guarded wrong = place(index);
    const auto error = bad_index_of([&] { call(wrong); });
    ASSERT_TRUE(error);
    EXPECT_EQ(error->index(), -2);
  }
};

STREW_INSTANTIATE(Padding);

struct Job {
  DType dtype;
  Shape table;
  int dim;
  int64_t entries;
  bool whole_slices;

  int64_t bound() const { return table[dim]; }
  Shape values() const {
    Shape shape = table;
    shape[dim] = entries;
    return shape;
  }
};

TEST_P(Padding, GathersAsZero) {
  // Rows, odd rows, single elements, lines that fit on chip, and no table at all.
  for (const Job& job : {Job{Float32, {50, 64}, 0, 700, true},
                         {UInt8, {70, 515}, 0, 70, true},
                         {Float32, {9, 5}, 0, 40, false},
                         {Float32, {3, 2048}, 1, 4096, false},
                         {Float32, {0, 64}, 0, 3, true}}) {
    const Array x = random.values(job.dtype, job.table);
    const Array index =
        padded_indices(Int64, job.whole_slices ? Shape{job.entries} : job.values(), job.bound());
    const Guarded table = place(x);
    const Guarded out = poisoned(job.dtype, job.values());
    SCOPED_TRACE(describe(table));
    const auto run = [&](const ConstView& where) {
      job.whole_slices ? index_select(out, table, job.dim, where, {.skip_padding = true}, stream)
                       : gather(out, table, job.dim, where, {.skip_padding = true}, stream);
    };
    run(place(index));
    const Array full = job.whole_slices ? spread(index, job.dim, job.values()) : index;
    EXPECT_TRUE(
        identical(out.read(), reference::gather(resized(x, job.dim, job.bound() + 1), job.dim,
                                                with_spare_slot(full, job.bound()))));
    expect_finds_bad_index(index, run);
  }
}

TEST_P(Padding, ScattersNothing) {
  // Rows, few bins, a sparse list, a long line, lines that fit on chip, and no table at all.
  for (const Job& job : {Job{Float32, {30, 8}, 0, 400, true},
                         {Float32, {7}, 0, 9000, false},
                         {Float32, {5000}, 0, 20, false},
                         {Float32, {40'000}, 0, 9000, false},
                         {Float32, {3, 2048}, 1, 2048, false},
                         {Float32, {0, 8}, 0, 3, true}}) {
    for (const auto& [reduce, deterministic] :
         {std::pair{Sum, false}, {Sum, true}, {Mean, false}, {Set, false}}) {
      const Array before = random.exact_values(job.dtype, job.table, Sum);
      const Array src = reduce == Set ? Array::full(job.dtype, job.values(), 3)
                                      : random.exact_values(job.dtype, job.values(), Sum);
      const Array index =
          padded_indices(Int64, job.whole_slices ? Shape{job.entries} : job.values(), job.bound());
      const ScatterOptions options{reduce, reduce != Mean, deterministic, true};
      const Guarded out = place(before);
      const Guarded values = place(src);
      SCOPED_TRACE(describe(out) + ", reduction " + std::to_string(static_cast<int>(reduce)));
      const auto run = [&](const Tensor& where) {
        if (job.whole_slices && reduce == Sum) {
          return index_add(out, 0, where, values, {1, deterministic, true}, stream);
        }
        scatter(out, job.dim, job.whole_slices ? where.unsqueeze(1).expand(values.shape()) : where,
                values, options, stream);
      };
      run(place(index));
      const Array full = job.whole_slices ? spread(index, job.dim, job.values()) : index;
      const Array longer = reference::scatter(resized(before, job.dim, job.bound() + 1), job.dim,
                                              with_spare_slot(full, job.bound()), src, options);
      EXPECT_TRUE(reference::agree(out.read(), resized(longer, job.dim, job.bound()), reduce));
      expect_finds_bad_index(index, run);
    }
  }
}

TEST_P(Padding, IsNotCounted) {
  for (const DType dtype : {Int8, Int64}) {
    for (const int64_t entries : {30, 9001}) {
      const Array x = padded_indices(dtype, {entries}, 8);
      const Guarded out = poisoned(Int64, {8});
      const auto run = [&](const ConstView& values) {
        bincount(out, values, {.skip_padding = true}, stream);
      };
      run(place(x, Style::Offset));
      EXPECT_TRUE(identical(out.read(), Array::of(Int64, {8}, [&](int64_t bin) {
                              return Real(std::ranges::count(x.values, Number(bin)));
                            })));
      expect_finds_bad_index(x, run);
    }
  }
  EXPECT_ERROR(ValueError, "needs a given output",
               bincount(list(Int64, {1}), 0, {.skip_padding = true}, stream));
}

}  // namespace
}  // namespace strew::test
