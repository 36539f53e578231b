#include "plan/index.h"

#include "core/arithmetic.h"

namespace strew {
namespace {

// A unit dimension may have any stride, so it is never read. Rank 0 acts as shape [1].
int64_t stride_of(const Layout& layout, int d) {
  return d < layout.rank() && layout.size(d) > 1 && !layout.empty() ? layout.stride(d) : 0;
}

}  // namespace

Walk IndexPlan::flatten() const {
  Axis located = entries;
  located.stride[kTable] = table.stride;
  Walk walk = lanes;
  walk.axes.insert(walk.place_of(located), entries);
  walk.merge();
  return walk;
}

int64_t IndexPlan::index_lanes() const {
  Walk indexed = lanes;
  indexed.drop_repeats(kIndex);
  return indexed.count();
}

IndexPlan plan_index(const char* op, const ConstView& values, const ConstView& index,
                     const ConstView& table, int dim, bool whole_slices) {
  IndexPlan plan;
  plan.lanes.operands = {Operand(values), Operand(index), Operand(table)};
  plan.entries = kUnitAxis;
  plan.table = {table.rank() == 0 ? 1 : table.size(dim), stride_of(table, dim), op, dim};

  const Layout& shape = whole_slices ? values : index;
  int64_t position = 1;
  for (int d = shape.rank(); d-- > 0;) {
    Axis axis{shape.size(d), {stride_of(values, d), 0, d == dim ? 0 : stride_of(table, d)}};
    if (!whole_slices || d == dim) {
      axis.stride[kIndex] = stride_of(index, whole_slices ? 0 : d);
      axis.stride[kPosition] = axis.stride[kIndex] == 0 ? 0 : position;
      position *= axis.extent;
    }
    if (d == dim) {
      plan.entries = axis;
    } else {
      plan.lanes.add(axis);
    }
  }
  plan.lanes.simplify();
  return plan;
}

WordPlan plan_words(const IndexPlan& plan) {
  WordPlan words{plan.flatten(), plan.table};
  words.table.stride /= words.walk.widen({kValues, kTable}, plan.table.stride);
  return words;
}

bool ScatterPlan::is_staged() const {
  if (options.reduce == Reduce::Set) return false;
  return options.reduce == Reduce::Mean || !options.include_self || wide_dtype(dtype()) != dtype();
}

bool ScatterPlan::commutes() const {
  if (entries.extent == 1) return true;
  if (options.reduce == Reduce::Set) return constant.has_value();
  return is_integral(dtype()) || options.reduce == Reduce::Amin || options.reduce == Reduce::Amax;
}

Staging plan_staging(const ScatterPlan& plan, int64_t scratch_bytes) {
  const int total_bytes = size_of(wide_dtype(plan.dtype()));
  const int64_t most_slots = scratch_bytes / (total_bytes + kCountBytes + kHashBytes);
  const int64_t entries = plan.entries.extent;
  const bool hashed = plan.table.bound / 8 > entries && entries <= most_slots / 2;
  const int64_t slots = hashed ? 2 * entries : std::clamp<int64_t>(plan.table.bound, 1, most_slots);

  // Every lane has its own accumulators, but lanes that share their index share the rest.
  const int rest_bytes = kCountBytes + (hashed ? kHashBytes : 0);
  const int64_t room = scratch_bytes / slots;
  const int64_t sharing = (room - std::min(plan.index_lanes(), room) * rest_bytes) / total_bytes;
  return {hashed, slots, floor_pow2(std::max(room / (total_bytes + rest_bytes), sharing))};
}

}  // namespace strew
