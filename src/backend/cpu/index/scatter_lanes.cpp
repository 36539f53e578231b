#include "backend/cpu/index/scatter_lanes.h"

#include "core/arithmetic.h"

namespace strew::cpu {
namespace {

// A table of so many bytes stays in a core's cache. It is fixed, since it may decide the parts.
constexpr int64_t kSmallTable = 512 << 10;

// A run of lanes has a fixed cost. If it has little work, or uses little of each cache line that
// its entries load, the next long axis goes first.
void lengthen_runs(const ScatterPlan& plan, Walk& lanes) {
  constexpr int64_t kShortRun = 96;
  const int64_t run = lanes.axes[0].extent;
  Axis* const longer = std::ranges::find_if(
      lanes.axes, [&](const Axis& axis) { return axis.extent >= std::max(kFewestLanes, 4 * run); });
  const int64_t gap = std::abs(plan.entries.stride[kIndex]) * lanes.operands[kIndex].size();
  const int64_t work =
      plan.is_staged() ? plan.entries.extent + plan.table.bound : plan.entries.extent;
  const bool is_short =
      run * std::min(work, kShortRun) < kShortRun || (run < kWideRow && gap >= kLookahead);
  if (longer == lanes.axes.end() || !is_short) return;
  // Steps of whole pages cost more still: each load waits for the store before it.
  const int64_t step = std::abs(longer->stride[kTable]) * size_of(plan.dtype());
  if (run >= kWideRow && cache_share(step) >= kLookahead) return;
  std::rotate(lanes.axes.begin(), longer, longer + 1);
}

// The lanes come in the order of the values, which the index and the table may outweigh. This puts
// first the long axis along which a step loads the fewest new bytes.
void follow_the_majority(Walk& lanes) {
  const auto loaded = [&](const Axis& axis) {
    if (&axis != lanes.axes.begin() && axis.extent < kFewestLanes) return INT64_MAX;
    const auto step = [&](int k) { return std::abs(axis.stride[k]) * lanes.operands[k].size(); };
    // Loads from the table also wait for the stores whose addresses look alike.
    return std::min(step(kValues), kCacheLine) + std::min(step(kIndex), kCacheLine) +
           std::min(step(kTable), cache_share(step(kTable)));
  };
  Axis* const best = std::ranges::min_element(lanes.axes, {}, loaded);
  std::rotate(lanes.axes.begin(), best, best + 1);
}

}  // namespace

double cost_of_entries(const ScatterPlan& plan) {
  // A row that shares an index follows it once.
  const double width = plan.row_width();
  const double cost = width > 1 ? kEntryCost / width + 2 * size_of(plan.dtype()) : kEntryCost;
  return static_cast<double>(plan.lanes.count()) * plan.entries.extent * cost;
}

bool runs_interleave(const Walk& lanes) {
  return lanes.axes.size() > 1 &&
         std::abs(lanes.axes[1].stride[kTable]) < std::abs(lanes.axes[0].stride[kTable]);
}

Band band_in_order(const Walk& lanes, int64_t width, int64_t number) {
  if (!runs_interleave(lanes)) return band_of(lanes, width, number);
  const int64_t runs = lanes.axes[1].extent;
  const int64_t in_a_run = ceil_div(lanes.axes[0].extent, width);
  const int64_t within = number % (runs * in_a_run);
  return band_of(lanes, width, number - within + within % runs * in_a_run + within / runs);
}

bool has_small_table(const ScatterPlan& plan) {
  return plan.table.bound <= kSmallTable / size_of(plan.dtype()) / plan.lanes.count();
}

Walk ordered_lanes(const ScatterPlan& plan) {
  Walk lanes = lanes_of(plan);
  if (lanes.axes.size() == 1) return lanes;
  if (plan.index_lanes() > 1) {
    follow_the_majority(lanes);
  } else if (!needs_totals(plan)) {
    follow_the_table(lanes);
  }
  lengthen_runs(plan, lanes);
  return lanes;
}

}  // namespace strew::cpu
