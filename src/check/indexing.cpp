// Samples of gather, scatter and bincount. Sums and products are of values that no order changes.
#include <fmt/format.h>

#include "check/samples.h"

namespace strew::check {
namespace {

using enum DType;
using enum Reduce;

// `entries` along `dim` of a table. A list is the same in every lane.
struct Job {
  DType dtype;
  Shape table;
  int dim;
  int64_t entries;
  bool is_list = false;
  Pattern pattern = Pattern::Uniform;

  Shape values() const {
    Shape shape = table;
    shape[dim] = entries;
    return shape;
  }
  Array draw_index(Rig& rig) const {
    return rig.random.indices(is_list ? Int32 : Int64, is_list ? Shape{entries} : values(),
                              table[dim], pattern);
  }
  Array spread(const Array& index) const {
    return is_list ? reference::spread(index, dim, values()) : index;
  }
  std::string name() const {
    return fmt::format("{} {} {} along dim {} of {}", entries,
                       pattern == Pattern::Uniform ? "uniform" : "skewed",
                       is_list ? "slices" : "entries", dim, name_of(dtype, table));
  }
};

Sample gather_sample(const Job& job) {
  return {"gather " + job.name(), job.dtype, [=](Rig& rig) {
            const Array table = rig.random.values(job.dtype, job.table);
            const Array index = job.draw_index(rig);
            const Guarded out = rig.poisoned(job.dtype, job.values());
            (job.is_list ? index_select : gather)(out, rig.place(table), job.dim, rig.place(index),
                                                  {}, rig.stream);
            return compare(out.read(), reference::gather(table, job.dim, job.spread(index)));
          }};
}

Difference bad_index(Rig& rig) try {
  Array index = rig.random.indices(Int64, {1000}, 10);
  index.values[500] = 10;
  gather(rig.poisoned(Float32, {1000}), rig.poisoned(Float32, {10}), 0, rig.place(index), {},
         rig.stream);
  rig.stream.synchronize();
  return "index 10 into 10 elements raised no error";
} catch (const IndexError& error) {
  return error.index() == 10 && error.position() == 500 ? Difference() : error.what();
}

Sample scatter_sample(const Job& job, ScatterOptions options) {
  return {fmt::format("scatter {}{}{}: {}", options.deterministic ? "repeatable " : "",
                      name_of(options.reduce), options.include_self ? "" : " without the old value",
                      job.name()),
          job.dtype, [=](Rig& rig) {
            const Array table = rig.random.exact_values(job.dtype, job.table, options.reduce);
            const Array drawn = job.draw_index(rig);
            const Array index = job.spread(drawn);
            // Where any of equal indices may win, they bring equal values.
            const Array src =
                options.reduce == Set && !options.deterministic
                    ? reference::gather(rig.random.values(job.dtype, job.table), job.dim, index)
                    : rig.random.exact_values(job.dtype, job.values(), options.reduce);
            const Guarded out = rig.place(table);
            if (job.is_list) {
              index_add(out, job.dim, rig.place(drawn), rig.place(src),
                        {.deterministic = options.deterministic}, rig.stream);
            } else {
              scatter(out, job.dim, rig.place(index), rig.place(src), options, rig.stream);
            }
            return reference::judge(out.read(),
                                    reference::scatter(table, job.dim, index, src, options),
                                    options.reduce);
          }};
}

// Whole multiples of the smallest subnormal, which a device may want to flush.
Sample subnormal_sample(DType dtype, bool deterministic) {
  return {fmt::format("scatter {}sum of subnormal {}", deterministic ? "repeatable " : "",
                      name_of(dtype)),
          dtype, [=](Rig& rig) {
            const Array index = rig.random.indices(Int64, {3000}, 1000);
            const Array src = Array::of(dtype, index.shape, [&](int64_t /*i*/) {
              return static_cast<Real>(rig.random.between(1, 1000)) * tiniest_of(dtype);
            });
            const Array table = Array::full(dtype, {1000}, 0);
            const ScatterOptions options{Sum, true, deterministic};
            const Guarded out = rig.place(table);
            scatter(out, 0, rig.place(index), rig.place(src), options, rig.stream);
            return compare(out.read(), reference::scatter(table, 0, index, src, options));
          }};
}

// With int64 there are no weights. It finds its own length, after a guess that is too short.
Sample bincount_sample(DType dtype, int64_t bins, bool deterministic = false) {
  constexpr int64_t kEntries = 100'000;
  return {
      fmt::format("bincount {}into {}", deterministic ? "repeatably " : "", name_of(dtype, {bins})),
      dtype, [=](Rig& rig) {
        Array x = rig.random.indices(Int32, {kEntries}, bins, Pattern::Zipf);
        x.values[rig.random.between(0, kEntries - 1)] = static_cast<Real>(bins - 1);
        const Array terms = dtype == Int64 ? Array::full(dtype, x.shape, 1)
                                           : rig.random.exact_values(dtype, x.shape, Sum);
        const Guarded weights = rig.place(terms);
        BincountOptions options{.deterministic = deterministic};
        if (dtype != Int64) options.weights = weights;
        const Tensor sums = bincount(rig.place(x), bins / 2, options, rig.stream);
        const Array zeros = Array::full(dtype, {bins}, 0);
        return reference::judge(values_of(sums, rig.stream),
                                reference::scatter(zeros, 0, x, terms, {Sum}), Sum);
      }};
}

// An `Array` of so many would take hundreds of megabytes.
Difference count_a_long_list(Rig& rig) {
  constexpr int64_t kEntries = 1 << 22;
  constexpr int64_t kBins = 100'000;
  std::vector<int32_t> values(kEntries);
  Array expected = Array::full(Int64, {kBins}, 0);
  for (int32_t& value : values) {
    value = static_cast<int32_t>(rig.random.between(0, kBins - 1));
    expected.values[value] += 1;
  }
  const Tensor x = Tensor::allocate({kEntries}, Int32, rig.stream.device());
  copy(x, ConstView(values.data(), Int32, Layout({kEntries})), rig.stream);
  const Guarded out = rig.poisoned(Int64, {kBins});
  bincount(out, x, {}, rig.stream);
  return compare(out.read(), expected);
}

}  // namespace

void add_indexing(Samples& samples) {
  constexpr Pattern kZipf = Pattern::Zipf;
  samples.insert(samples.end(),
                 {gather_sample({Float32, {300, 100}, 0, 500}),
                  gather_sample({Int16, {128, 2048}, 1, 2048}),
                  gather_sample({Float32, {500, 64}, 0, 1000, true}),
                  gather_sample({Int16, {99, 999}, 0, 99, true}),
                  {"gather with a bad index", Float32, bad_index},
                  scatter_sample({Float32, {50'000}, 0, 30'000}, {Set}),
                  scatter_sample({Int16, {128, 2048}, 1, 2048}, {Set}),
                  scatter_sample({Float32, {5000}, 0, 20'000}, {Set, true, true}),
                  scatter_sample({Float32, {50'000}, 0, 30'000}, {Sum}),
                  scatter_sample({Float32, {200'000}, 0, 1'200'000, false, kZipf}, {Sum}),
                  scatter_sample({Float32, {600, 256}, 1, 256}, {Sum}),
                  scatter_sample({Int64, {5000}, 0, 30'000, false, kZipf}, {Sum}),
                  scatter_sample({Float64, {5000}, 0, 30'000, false, kZipf}, {Sum}),
                  scatter_sample({Float32, {5000}, 0, 30'000}, {Amax}),
                  scatter_sample({Int32, {5000}, 0, 30'000}, {Amin, false}),
                  scatter_sample({Float32, {2000}, 0, 3000}, {Prod}),
                  scatter_sample({BFloat16, {5000}, 0, 30'000}, {Mean}),
                  scatter_sample({Float64, {500}, 0, 3000}, {Mean, false}),
                  scatter_sample({Float16, {50'000}, 0, 100}, {Sum}),
                  scatter_sample({Float16, {5000, 3}, 0, 30'000, true}, {Sum}),
                  scatter_sample({Float16, {500, 9}, 0, 40}, {Mean}),
                  scatter_sample({Int32, {50}, 0, 100}, {Set, true, true}),
                  scatter_sample({Float32, {300, 64}, 0, 2000, true}, {Sum}),
                  scatter_sample({Float32, {300, 16}, 0, 20'000, true, kZipf}, {Sum, true, true}),
                  scatter_sample({Float32, {5000}, 0, 1 << 18}, {Sum, true, true}),
                  subnormal_sample(Float32, false),
                  subnormal_sample(Float32, true),
                  subnormal_sample(Float64, false),
                  bincount_sample(Int64, 100),
                  bincount_sample(Int64, 50'000),
                  {"bincount of int32[4194304]", Int64, count_a_long_list},
                  bincount_sample(Float32, 100),
                  bincount_sample(Float64, 100),
                  bincount_sample(Float32, 100, true)});
}

}  // namespace strew::check
