// Samples of the operators that take a `Grouping`, but for the softmax.
#include "check/samples.h"
#include "strew/detail/grouping.h"

namespace strew::check {
namespace {

using enum DType;

constexpr int64_t kNodes = 300;
constexpr int64_t kEdges = 10'000;
constexpr int64_t kWidth = 16;

// Its groups run from empty to long enough for two levels of pieces.
struct Graph {
  Graph(Rig& rig, DType dtype)
      : targets(rig.random.indices(Int64, {kEdges}, kNodes, Pattern::Zipf)),
        sources(rig.random.indices(Int32, {kEdges}, kNodes)),
        features(rig.random.exact_values(dtype, {kNodes, kWidth}, Reduce::Sum)) {}

  static Array by_edge(const Array& list) { return reference::spread(list, 0, {kEdges, kWidth}); }
  Array messages() const { return reference::gather(features, 0, by_edge(sources)); }
  Array reduced(const Array& terms, Reduce reduce) const {
    const Array zeros = Array::full(terms.dtype, features.shape, 0);
    return reference::scatter(zeros, 0, by_edge(targets), terms, {reduce, false});
  }
  // Sorts the targets, and returns their offsets.
  Array sort() {
    std::ranges::sort(targets.values, {}, [](Number x) { return x.real(); });
    return Array::of(Int32, {kNodes + 1}, [&](int64_t group) {
      return static_cast<Real>(std::ranges::count_if(
          targets.values, [&](Number x) { return x.real() < static_cast<Real>(group); }));
    });
  }
  Grouping grouping(Rig& rig) const {
    return Grouping::of_index(rig.place(targets), kNodes, {}, rig.stream);
  }

  Array targets;
  Array sources;
  Array features;
};

Difference weighted_sum(Rig& rig) {
  const Graph graph(rig, Float32);
  const Array weights = rig.random.exact_values(Float32, {kEdges}, Reduce::Sum);
  const Guarded out = rig.place(Array::full(Float32, graph.features.shape, 0));
  const Guarded rows = rig.place(graph.sources);
  const Guarded factors = rig.place(weights);
  reduce_groups(out, 0, graph.grouping(rig), rig.place(graph.features),
                {.rows = rows, .weights = factors}, rig.stream);
  Array terms = graph.messages();
  for (int64_t i = 0; i < terms.count(); ++i) terms.values[i] *= weights.values[i / kWidth];
  return reference::judge(out.read(), graph.reduced(terms, Reduce::Sum), Reduce::Sum);
}

Difference maxima_by_offsets(Rig& rig) {
  Graph graph(rig, Float16);
  const Array offsets = graph.sort();
  const Array terms = graph.messages();
  Array first = Array::full(Int64, graph.features.shape, -1);
  const Guarded out = rig.place(Array::full(Float16, first.shape, 0));
  const Guarded winners = rig.place(first);
  reduce_groups(out, 0, Grouping::of_offsets(rig.place(offsets), kEdges, rig.stream),
                rig.place(terms),
                {.reduce = Reduce::Amax, .include_self = false, .winners = winners}, rig.stream);

  const Array maxima = graph.reduced(terms, Reduce::Amax);
  for (int64_t edge = kEdges; edge-- > 0;) {
    for (int64_t column = 0; column < kWidth; ++column) {
      const int64_t cell = std::llrint(graph.targets.values[edge].real()) * kWidth + column;
      if (terms.at({edge, column}) == maxima.values[cell])
        first.values[cell] = static_cast<Real>(edge);
    }
  }
  const Difference wrong = reference::judge(out.read(), maxima, Reduce::Amax);
  return wrong ? wrong : compare(winners.read(), first);
}

Difference bags(Rig& rig) {
  Graph graph(rig, Float32);
  const Guarded offsets = rig.place(graph.sort());
  const Guarded rows = rig.place(graph.sources);
  const Guarded table = rig.place(graph.features);
  const Guarded out = rig.place(Array::full(Float32, graph.features.shape, 0));
  const Guarded labels = rig.poisoned(Int32, {kEdges});
  const Guarded sizes = rig.poisoned(Int32, {kNodes + 1});
  if (!detail::try_reduce_bags(
          out, table, {rows, offsets, Reduce::Sum, {}, {}, labels, sizes, sizes.slice(0, 0, 0)},
          rig.stream)) {
    reduce_groups(out, 0, Grouping::of_offsets(offsets, kEdges, rig.stream), table, {.rows = rows},
                  rig.stream);
  }
  return reference::judge(out.read(), graph.reduced(graph.messages(), Reduce::Sum), Reduce::Sum);
}

Difference dots(Rig& rig, DType dtype) {
  const Graph graph(rig, dtype);
  const Array table = rig.random.exact_values(dtype, graph.features.shape, Reduce::Sum);
  const Guarded out = rig.poisoned(dtype, {kEdges});
  dot_groups(out, graph.grouping(rig), rig.place(table), rig.place(graph.features),
             rig.place(graph.sources), rig.stream);
  const Array near = reference::gather(table, 0, Graph::by_edge(graph.targets));
  const Array far = graph.messages();
  Array products = Array::full(dtype, {kEdges}, 0);
  for (int64_t i = 0; i < far.count(); ++i) {
    products.values[i / kWidth] += near.values[i] * far.values[i];
  }
  return reference::judge(out.read(), products, Reduce::Sum);
}

// A GPU sorts so few entries in one launch.
Difference short_list(Rig& rig) {
  const Array index = rig.random.indices(Int64, {1000}, 300);
  const Array terms = rig.random.exact_values(Int32, index.shape, Reduce::Sum);
  const Array zeros = Array::full(Int32, {300}, 0);
  const Guarded out = rig.place(zeros);
  reduce_groups(out, 0, Grouping::of_index(rig.place(index), 300, {}, rig.stream), rig.place(terms),
                {}, rig.stream);
  return compare(out.read(), reference::scatter(zeros, 0, index, terms, {Reduce::Sum}));
}

}  // namespace

void add_groups(Samples& samples) {
  samples.insert(
      samples.end(),
      {{"groups of an index: a weighted sum of float32 rows", Float32, weighted_sum},
       {"groups of a short index: a sum of int32", Int32, short_list},
       {"groups of offsets: bags of float32 rows", Float32, bags},
       {"groups of offsets: float16 maxima and their positions", Float16, maxima_by_offsets}});
  for (const DType dtype : {Float32, Float64}) {
    samples.push_back({"groups of an index: dot products of " + std::string(name_of(dtype)), dtype,
                       [=](Rig& rig) { return dots(rig, dtype); }});
  }
}

}  // namespace strew::check
