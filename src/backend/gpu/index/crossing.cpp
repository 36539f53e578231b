#include "backend/gpu/index/crossing.h"

#include "core/arithmetic.h"

namespace strew::gpu {
namespace {

// The lanes, with the entries in their place, as a copy from the values.
Walk values_walk(const ScatterPlan& plan) {
  Walk walk = plan.lanes;
  walk.axes.insert(walk.place_of(plan.located()), plan.entries);
  return walk.pair(kValues, kValues);
}

// About how many sectors operand `k` touches in a small walk.
double sectors(const Walk& walk, int k) {
  double runs = 1;
  double length = 0;
  for (const Axis& axis : walk.axes) {
    const double step = 1.0 * std::abs(axis.stride[k]) * walk.operands[k].size() / kSectorBytes;
    if (step < length + 1) {
      length += (axis.extent - 1) * step;
    } else {
      runs *= axis.extent;
    }
  }
  return runs * (1 + length);
}

// The sectors that each step moves, as a warp takes the first steps of a plan.
struct Traffic {
  explicit Traffic(const ScatterPlan& plan) {
    constexpr int64_t kWarp = 32;
    Walk warp = plan.flatten();
    int64_t left = kWarp;
    for (Axis& axis : warp.axes) {
      axis.extent = std::min(axis.extent, left);
      left = ceil_div(left, axis.extent);
    }
    const int64_t steps = warp.count();
    values = sectors(warp, kValues) / steps;
    index = sectors(warp, kIndex) / steps;
    // A copy reads and writes the values, and then the scatter reads them.
    packing = 3.0 * warp.operands[kValues].size() / kSectorBytes;

    // Each index may take its row to sectors of its own, unless the whole table has fewer.
    Walk row = warp;
    for (Axis& axis : row.axes) axis.extent = axis.stride[kIndex] == 0 ? axis.extent : 1;
    warp.axes.insert(warp.axes.size(), plan.table.reach());
    table = std::min(sectors(row, kTable) / row.count(), sectors(warp, kTable) / steps);
    // Wide rows can be sorted, and then reach the table once for each destination.
    if (plan.row_width() >= kWarp / 2) {
      table *= std::min(1.0, 1.0 * plan.table.bound / plan.entries.extent);
    }
    // Without atomics, it is read and then written.
    if (plan.is_staged() || plan.needs_order()) table *= 2;
  }

  double values;
  double packing;
  double index;
  double table;
};

int64_t packed_bytes(const ScatterPlan& plan, const Traffic& traffic) {
  // The cache delivers so many sectors in the time that a launch takes.
  constexpr double kPerLaunch = 1 << 21;
  if (traffic.values <= traffic.packing) return 0;
  Walk walk = values_walk(plan);
  walk.drop_repeats(kSrc);
  const int64_t bytes = walk.count() * walk.operands[kSrc].size();
  const bool pays = fastest_source_axis(walk) != 0 &&
                    (traffic.values - traffic.packing) * walk.count() >= kPerLaunch;
  return pays && bytes <= kScratchLimit ? bytes : 0;
}

double cost_of(const ScatterPlan& plan, const Traffic& traffic, bool packs, const Limits& limits) {
  // Scattered reads find the rest of their sector in a cache, if they come back to it in time.
  const int64_t bytes = plan.lanes.count() * plan.entries.extent * plan.lanes.widest_element();
  const double read = packs || bytes <= limits.cache_bytes ? 0.5 : 1;
  return read * ((packs ? traffic.packing : traffic.values) + traffic.index) + traffic.table;
}

bool has_same_order(const ScatterPlan& a, const ScatterPlan& b) {
  return a.lanes.place_of(a.located()) == b.lanes.place_of(b.located()) &&
         std::ranges::equal(a.lanes.axes, b.lanes.axes, {}, &Axis::stride, &Axis::stride);
}

}  // namespace

std::optional<Reordering> reordered(const ScatterPlan& plan, const Limits& limits) {
  // With fewer, any order is done before the next launch can be.
  constexpr int64_t kFewestSteps = 1 << 18;
  // The model is too rough to tell less.
  constexpr double kLeastGain = 1.15;
  std::optional<Reordering> best;
  if (plan.lanes.count() == 1 || plan.lanes.count() * plan.entries.extent < kFewestSteps)
    return best;
  std::optional<double> least;
  for (const int leader : {kIndex, kTable}) {
    ScatterPlan other = plan;
    other.lanes.leader = leader;
    other.lanes.simplify();
    if (has_same_order(other, best ? best->plan : plan)) continue;
    if (!least) least = cost_of(plan, Traffic(plan), false, limits) / kLeastGain;
    const Traffic traffic(other);
    const int64_t bytes = packed_bytes(other, traffic);
    const double cost = cost_of(other, traffic, bytes > 0, limits);
    if (cost >= *least) continue;
    least = cost;
    best = {other, bytes};
  }
  return best;
}

CopyPlan pack_values(ScatterPlan& plan, std::byte* scratch) {
  const int place = plan.lanes.place_of(plan.located());
  Walk walk = values_walk(plan);
  walk.pack(kDst, kSrc);
  walk.operands[kDst] = plan.lanes.operands[kValues] = {scratch, walk.operands[kSrc].dtype};
  plan.entries.stride[kValues] = walk.axes[place].stride[kDst];
  for (int d = 0; d < plan.lanes.axes.size(); ++d) {
    plan.lanes.axes[d].stride[kValues] = walk.axes[d < place ? d : d + 1].stride[kDst];
  }
  plan.lanes.merge();
  return plan_copy(walk);
}

}  // namespace strew::gpu
