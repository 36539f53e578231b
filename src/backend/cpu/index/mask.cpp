#include <numeric>

#include "backend/cpu/kernels/masks.h"
#include "backend/cpu/kernels/memory.h"
#include "backend/cpu/operators.h"
#include "backend/cpu/runtime/pages.h"

namespace strew::cpu {
namespace {

// Looking for a true element takes about as long as moving this many bytes.
constexpr double kSearchCost = 6;

Range steps_of(const MaskPlan& plan, Range stretches) {
  return {stretches.begin * plan.stretch(),
          std::min(stretches.end * plan.stretch(), plan.walk.count())};
}

// Pairs the elements at `found` from offset `first` with the list's, from `place` on.
void move_found(const CompactionPlan& plan, int64_t first, std::span<const int64_t> found,
                int64_t place) {
  const Operand& elements = plan.walk.operands[kMasked];
  const int64_t stride = plan.along.stride;
  if (plan.job == Compaction::Locate) {
    auto* const list = static_cast<int64_t*>(plan.list.at(place * stride));
    for (int64_t i = 0; i < std::ssize(found); ++i) list[i * stride] = first + found[i];
    return;
  }
  visit_word(elements.size(), [&]<typename W> {
    W* const list = static_cast<W*>(plan.list.at(place * stride));
    W* const x = static_cast<W*>(elements.at(first));
    if (plan.job == Compaction::Select) {
      for (int64_t i = 0; i < std::ssize(found); ++i) list[i * stride] = x[found[i]];
    } else {
      for (int64_t i = 0; i < std::ssize(found); ++i) x[found[i]] = list[i * stride];
    }
  });
}

void compact_stretches(const CompactionPlan& plan, Range stretches) {
  const Walk& walk = plan.walk;
  const Axis& inner = walk.axes[0];
  const Axis& outer = second_axis(walk);
  int64_t place = std::reduce(plan.counts, plan.counts + stretches.begin);
  // If another thread changes the mask meanwhile, this keeps every access within the list.
  const int64_t end = std::reduce(plan.counts, plan.counts + stretches.end);
  std::array<int64_t, kBlock> found;
  const Range steps = steps_of(plan, stretches);
  for_each_2d(walk, steps.begin, steps.end, [&](const Offsets& corner, Shape2d shape) {
    for_each_block(shape, [&](int64_t column, int64_t row, Shape2d block) {
      const Offsets at = advanced(advanced(corner, inner, column), outer, row);
      const int64_t count =
          std::min(end - place, find_true(found.data(), view_of(walk, kMask, at), block,
                                          inner.stride[kMasked], outer.stride[kMasked]));
      move_found(plan, at[kMasked], std::span(found).first(count), place);
      place += count;
    });
  });
}

}  // namespace

void Operators::count(const MaskPlan& plan, const Stream& stream) {
  const HostKernel kernel("mask_count");
  const Walk& walk = plan.walk;
  const double cost = walk.count() * (walk.axes[0].stride[kMask] == 1 ? 1 : kSearchCost);
  parallel_for(stream, plan.stretches(), cost, [&](Range stretches) {
    for (int64_t s = stretches.begin; s < stretches.end; ++s) {
      const Range steps = steps_of(plan, {s, s + 1});
      int64_t count = 0;
      for_each_2d(walk, steps.begin, steps.end, [&](const Offsets& at, Shape2d shape) {
        count += count_true(view_of(walk, kMask, at), shape);
      });
      plan.counts[s] = count;
    }
  });
}

void Operators::compact(const CompactionPlan& plan, const Stream& stream) {
  const TableAxis& along = plan.along;
  const int64_t total = std::reduce(plan.counts, plan.counts + plan.stretches());
  if (total > along.bound) throw IndexError(along.op, 0, along.bound, along.bound, along.bound);
  if (total == 0) return;

  const HostKernel kernel("mask_compact");
  const double traffic = 2.0 * total * plan.list.size();
  std::optional<OutputPages> output;
  if (plan.job != Compaction::Scatter) {
    Walk list{{plan.list}, {}};
    list.axes.push_back({total, {along.stride}});
    output.emplace(list, traffic, Writers::Disjoint, stream);
  }
  parallel_for(stream, plan.stretches(), traffic + plan.walk.count() * kSearchCost,
               [&](Range stretches) { compact_stretches(plan, stretches); });
}

void Operators::masked_fill(const MaskedFillPlan& plan, const Stream& stream) {
  const HostKernel kernel("mask_fill");
  const Walk& walk = plan.walk;
  const int size = walk.operands[kMasked].size();
  parallel_for(stream, walk.count(), walk.count() * (2.0 * size + 1), [&](Range range) {
    for_each_2d(walk, range.begin, range.end, [&](const Offsets& at, Shape2d shape) {
      fill_true(view_of(walk, kMasked, at), view_of(walk, kMask, at), shape, size, plan.pattern);
    });
  });
}

}  // namespace strew::cpu
