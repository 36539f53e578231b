#include "backend/cpu/index/packed.h"

#include <cstdlib>

#include "backend/cpu/copy/tiles.h"
#include "backend/cpu/kernels/memory.h"
#include "backend/cpu/operators.h"

namespace strew::cpu {
namespace {

constexpr int64_t kPackedBytes = 4 << 20;
// So many lanes fill a cache line.
constexpr int64_t kFewLanes = 16;
// So many bytes of values stay in the L2 cache, beside the table.
constexpr int64_t kCachedValues = 256 << 10;

}  // namespace

// It does if all lanes share an index that reads each slice often enough, and packing makes long
// rows or saves reading a cache line for each element.
bool table_crosses_the_values(const IndexPlan& plan) {
  const int place = plan.lanes.place_of(plan.entries);
  // The output's fastest axis, as the table has it.
  const Axis row = place > 0 ? plan.lanes.axes[0] : plan.table.reach();
  const int64_t step = std::abs(row.stride[kTable]);
  const bool is_far = step * plan.lanes.operands[kTable].size() >= kCacheLine;
  if (step == 1 || plan.table.has_gaps || plan.table.bound == 0 ||
      plan.entries.extent / (is_far ? 1 : 2) < plan.table.bound || plan.index_lanes() > 1) {
    return false;
  }
  // The lines of a few slices stay cached from one lane to the next.
  if (place == 0) return is_far && std::min(plan.lanes.count(), plan.table.bound) >= kFewLanes;
  int64_t width = 1;
  for (int d = 0; d < place; ++d) width *= plan.lanes.axes[d].extent;
  return width >= kFewLanes && (step != 0 || row.extent < kFewLanes);
}

// It does if a loop along the table's fastest axis would lose the values' cache lines before it
// came back for the rest of each, and would not lose those of the index.
bool values_cross_the_table(const ScatterPlan& plan) {
  if (plan.constant || plan.lanes.count() == 1) return false;
  Walk all = plan.lanes;
  const Axis entries = plan.located();
  all.add(entries);
  const auto step = [](const Axis& axis, int k) { return std::abs(axis.stride[k]); };
  const auto fastest = [&](int k) {
    return std::ranges::min_element(all.axes, {}, [&](const Axis& axis) {
      return step(axis, k) == 0 ? INT64_MAX : step(axis, k);
    });
  };
  const Axis* const inner = fastest(kTable);
  const Axis* const across = fastest(kValues);
  if (inner == across || step(*across, kValues) != 1 || step(*inner, kValues) == 0 ||
      (step(*inner, kIndex) != 0 && fastest(kIndex) != inner)) {
    return false;
  }
  // The entries come before any second axis of the lanes.
  const Axis* const last = all.axes.end() - 1;
  const int64_t lines = inner->extent * (inner == last || across == last ? 1 : entries.extent);
  const int64_t stride = step(*inner, kValues) * all.operands[kValues].size();
  return stride >= kCacheLine && lines > kCachedValues / cache_share(stride);
}

int64_t lanes_to_pack(const IndexPlan& plan, int64_t lane_bytes) {
  const int64_t lanes = std::min(kPackedBytes / lane_bytes, plan.lanes.count());
  return lanes < std::min(kFewLanes, plan.lanes.count()) ? 0 : lanes;
}

void pack_operand(IndexPlan& plan, int k, std::byte* buffer, const Stream& stream) {
  // The table's slices and the entries stand for each other, as one more axis after the lanes.
  Walk all = plan.lanes;
  all.axes.push_back(plan.located());
  Axis& along = all.axes[all.axes.size() - 1];
  if (k == kTable) along.extent = plan.table.bound;

  Walk packing = all.pair(k, k);
  const Operand packed = packing.operands[kDst] = {buffer, all.operands[k].dtype};
  // A table's repeats are written out, so that its rows are dense.
  pack_like(all, k, k == kValues ? kTable : kValues, kValues);
  for (int d = 0; d < all.axes.size(); ++d) packing.axes[d].stride[kDst] = all.axes[d].stride[k];
  Operators().copy(plan_copy(packing), stream);

  (k == kTable ? plan.table.stride : plan.entries.stride[k]) = along.stride[k];
  all.axes.truncate(all.axes.size() - 1);
  all.operands[k] = packed;
  all.simplify();
  plan.lanes = all;
}

}  // namespace strew::cpu
