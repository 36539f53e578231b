// A plan may reorder, reverse, merge and widen, but must visit the addresses that its views pair
// up.
#include <set>
#include <utility>

#include "fuzz/planner/target.h"
#include "plan/overlap.h"
#include "plan/softmax.h"
#include "plan/staging.h"
#include "plan/tile.h"

namespace strew::test::planner {
namespace {

using Addresses = std::array<Exact, 3>;

// A loop nest in bytes over three operands.
struct Nest {
  struct Loop {
    int64_t extent;
    Addresses step;
  };

  Nest(const Shape& shape, std::initializer_list<ConstView> views) {
    for (const int64_t extent : shape) loops.push_back({extent, {}});
    for (size_t k = 0; k < views.size(); ++k) {
      const ConstView& view = views.begin()[k];
      start[k] = reinterpret_cast<uintptr_t>(view.data());
      for (int d = 0; d < view.rank(); ++d) {
        loops[d].step[k] = Exact{view.stride(d)} * size_of(view.dtype());
      }
    }
  }
  explicit Nest(const Walk& walk) {
    for (size_t k = 0; k < start.size(); ++k) start[k] = walk.operands[k].address;
    for (const Axis& axis : walk.axes) add(axis, walk);
  }

  void add(const Axis& axis, const Walk& walk) {
    Loop& loop = loops.emplace_back(Loop{axis.extent, {}});
    for (size_t k = 0; k < start.size(); ++k) {
      loop.step[k] = Exact{axis.stride[k]} * walk.operands[k].size();
    }
  }

  Exact count() const {
    Exact count = 1;
    for (const Loop& loop : loops) count *= loop.extent;
    return count;
  }
  /// Each operand's lowest address, and its highest.
  std::array<Addresses, 2> ends() const {
    std::array ends{start, start};
    for (const Loop& loop : loops) {
      for (size_t k = 0; k < start.size(); ++k) {
        ends[loop.step[k] < 0 ? 0 : 1][k] += (loop.extent - 1) * loop.step[k];
      }
    }
    return ends;
  }
  std::vector<Addresses> visits() const {
    std::vector all{start};
    for (const Loop& loop : loops) {
      const size_t inner = all.size();
      for (size_t i = inner; i < inner * loop.extent; ++i) {
        Addresses& next = all.emplace_back(Addresses(all[i - inner]));
        for (size_t k = 0; k < start.size(); ++k) next[k] += loop.step[k];
      }
    }
    std::ranges::sort(all);
    return all;
  }

  Addresses start{};
  std::vector<Loop> loops;
};

void ensure_same(const Nest& planned, const Nest& wanted) {
  ensure(planned.count() == wanted.count(), "a plan takes every step");
  ensure(planned.ends() == wanted.ends(), "a plan has its views' span");
  ensure(wanted.count() > kFew || planned.visits() == wanted.visits(), "a plan pairs the elements");
}

// A walk whose operands in `moved` are words, in elements of `size` bytes again.
Nest in_elements(const Walk& walk, std::initializer_list<int> moved, int size) {
  Nest nest(walk);
  Nest::Loop inside{walk.operands[*moved.begin()].size() / size, {}};
  for (const int k : moved) {
    inside.step[k] = size;
    ensure(inside.extent == 1 || walk.operands[k].address % walk.operands[k].size() == 0,
           "a widened word is aligned");
  }
  nest.loops.push_back(inside);
  return nest;
}

DType any_dtype(Choices& choices) {
  return static_cast<DType>(choices.below(static_cast<int>(DType::Bits8)));
}

// Strides often continue one another, as real ones do. No offset can take the address past zero.
View any_view(Choices& choices, const Shape& shape, DType dtype) {
  Shape strides = choices.numbers(shape.size());
  const int turn = choices.below(256);
  uint64_t span = 1;
  for (size_t i = shape.size(); i-- > 0;) {
    const size_t d = (i + turn / 4) % shape.size();
    if (choices.below(4) <= turn % 4) strides[d] = static_cast<int64_t>(span);
    span = static_cast<uint64_t>(strides[d]) * static_cast<uint64_t>(shape[d]);
  }
  const int64_t alignment = size_of(dtype) / (is_complex(dtype) ? 2 : 1);
  const int64_t address = (int64_t{1} << 62) + choices.below(256) * alignment;
  return {reinterpret_cast<void*>(address), dtype, Layout(shape, strides)};
}

// Those along which the first operand stays put are visited once.
Nest without_repeats(Nest nest) {
  std::erase_if(nest.loops, [](const Nest::Loop& loop) { return loop.step[0] == 0; });
  return nest;
}

void try_pieces(const Walk& walk, int64_t limit) {
  std::vector<Addresses> visits;
  for_each_piece(walk, limit, [&](const Walk& piece) {
    ensure(piece.count() <= limit, "a piece keeps to its limit");
    const std::vector<Addresses> part = Nest(piece).visits();
    visits.insert(visits.end(), part.begin(), part.end());
  });
  std::ranges::sort(visits);
  ensure(visits == Nest(walk).visits(), "the pieces make up the walk");
}

void try_tile(const Walk& walk, int64_t most) {
  const TileShape shape(walk, most, 32);
  int64_t volume = 1;
  int cut = 0;
  for (int d = 0; d < walk.axes.size(); ++d) {
    ensure(shape.span(d) >= 1 && shape.span(d) <= walk.axes[d].extent,
           "a tile lies inside its walk");
    volume *= shape.span(d);
    cut += shape.span(d) > 1 && shape.span(d) < walk.axes[d].extent ? 1 : 0;
  }
  ensure(volume == shape.volume() && volume <= most, "a tile keeps to its volume");
  ensure(cut <= 2, "a tile cuts two axes at most");
}

void try_copy(Choices& choices, const Shape& shape) {
  const View dst = any_view(choices, shape, any_dtype(choices));
  const View src =
      any_view(choices, shape, choices.below(4) == 1 ? any_dtype(choices) : dst.dtype());
  const Walk walk = plan_copy(walk_of(dst, src)).walk;
  const int size = size_of(dst.dtype());
  const Nest wanted = without_repeats(Nest(shape, {dst, src}));
  ensure_same(in_elements(walk, {kDst, kSrc}, size), wanted);
  ensure_same(in_elements(plan_fill(dst, {}).walk, {kDst}, size),
              without_repeats(Nest(shape, {dst})));

  const auto [lowest, highest] = Nest(walk).ends();
  for (const int k : {kDst, kSrc}) {
    ensure(!walk.fits_32_bits({}) || (highest[k] - lowest[k]) / walk.operands[k].size() < INT32_MAX,
           "32 bits hold the offsets of a walk that fits them");
  }
  if (walk.count() <= kFew) try_pieces(walk, 1 + choices.below(256));
  if (!overlaps_itself(dst)) try_tile(walk, int64_t{1} << choices.below(16));
}

std::multiset<Exact> addresses_of(const View& x) {
  std::multiset<Exact> addresses;
  for (const Addresses& at : Nest({x.shape().begin(), x.shape().end()}, {x}).visits()) {
    addresses.insert(at[0]);
  }
  return addresses;
}

// A search that gives up counts as an overlap, but none this small does.
void try_overlap(Choices& choices, const Shape& shape) {
  const View a = any_view(choices, shape, any_dtype(choices));
  const Shape other = choices.numbers(choices.rank());
  const View b = any_view(choices, other, any_dtype(choices));
  const bool meet = overlaps(a, b);
  const bool repeats = overlaps_itself(a);
  ensure(overlaps(a, a) && coincides(a, a), "a view overlaps itself");
  ensure(meet || b.empty() || a.data() != b.data(), "views that start together overlap");
  if (a.count() > kFew || b.count() > kFew || b.empty()) return;

  const std::multiset<Exact> in_a = addresses_of(a);
  ensure(repeats == (std::ranges::adjacent_find(in_a) != in_a.end()), "repeats are found exactly");
  const auto touches_a = [&](Exact at) {
    const auto next = in_a.upper_bound(at - size_of(a.dtype()));
    return next != in_a.end() && *next < at + size_of(b.dtype());
  };
  ensure(meet == std::ranges::any_of(addresses_of(b), touches_a), "overlaps are found exactly");
}

void try_softmax(Choices& choices, const Shape& shape) {
  const View out = any_view(choices, shape, DType::Float32);
  const View grad = any_view(choices, shape, DType::Float16);
  const View y = any_view(choices, shape, DType::Float16);
  const int dim = choices.below(std::max(out.rank(), 1));
  const SoftmaxPlan plan = plan_softmax({}, out, grad, y, dim);
  Nest nest(plan.lines);
  nest.add(plan.along, plan.lines);
  ensure_same(nest, Nest(shape, {out, grad, y}));
  ensure(plan.along.extent == (shape.empty() ? 1 : shape[dim]), "a line is one dimension");
}

void try_staging(const IndexPlan& index, Reduce reduce) {
  const ScatterPlan plan{index, {reduce}};
  const Staging staging(plan);
  ensure(staging.bytes() > 0 && staging.bytes() <= kScratchLimit, "staging keeps to its scratch");
  const Exact cells = Exact{plan.lanes.count()} * plan.table.bound;
  if (cells > Exact{1} << 30) return;

  const Exact scratch = 1 << 20;
  Exact settled = 0;
  staging.for_each_stage(reinterpret_cast<std::byte*>(1 << 20), [&](const Stage& stage) {
    settled += stage.cells.count();
    const auto [lowest, highest] = Nest(stage.cells).ends();
    for (const int k : {kTotals, kCounts}) {
      if (k == kCounts && !stage.counts) continue;
      ensure(lowest[k] >= scratch &&
                 highest[k] + stage.cells.operands[k].size() <= scratch + staging.bytes(),
             "a stage lies inside the scratch");
    }
  });
  ensure(settled == cells, "the stages make up the table");
}

void try_index(Choices& choices, Shape shape) {
  if (shape.empty()) return;
  const int dim = choices.below(static_cast<int>(shape.size()));
  const View values = any_view(choices, shape, any_dtype(choices));
  const View index = any_view(choices, shape, DType::Int32);
  const int64_t entries = std::exchange(shape[dim], choices.number());
  const View table = any_view(choices, shape, values.dtype());
  if (table.empty()) return;
  shape[dim] = entries;
  Nest wanted(shape, {values, index, table});
  const Exact table_step = std::exchange(wanted.loops[dim].step[kTable], 0);

  const IndexPlan plan = plan_index("gather", values, index, table, dim, false);
  ensure_same(Nest(plan.flatten()), wanted);
  const WordPlan words = plan_words(plan);
  ensure_same(in_elements(words.walk, {kValues, kTable}, size_of(values.dtype())), wanted);
  ensure(words.table.bound == table.size(dim), "a table keeps its bound");
  ensure(
      table.size(dim) == 1 || words.table.stride * words.walk.operands[kTable].size() == table_step,
      "a table keeps its stride");
  if (!overlaps_itself(table))
    try_staging(plan, choices.below(2) == 0 ? Reduce::Mean : Reduce::Sum);
}

}  // namespace

void try_plans(Choices& choices) try {
  const auto attempt = choices.below(4);
  Shape shape = choices.numbers(choices.rank());
  std::ranges::replace(shape, 0, 1);  // Nothing empty is planned.
  switch (attempt) {
    case 0: return try_copy(choices, shape);
    case 1: return try_overlap(choices, shape);
    case 2: return try_softmax(choices, shape);
    default: return try_index(choices, shape);
  }
} catch (const ShapeError&) {  // NOLINT(bugprone-empty-catch): `try_layout` judges those.
}

}  // namespace strew::test::planner
