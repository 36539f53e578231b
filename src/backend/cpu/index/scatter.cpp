// The choice of a scatter's strategy. It reads the plan and the index, and never the machine.
#include "backend/cpu/index/scatter.h"

#include "backend/cpu/kernels/entries.h"
#include "backend/cpu/operators.h"

namespace strew::cpu {
namespace {

// Sorting beats scattering entry by entry if rows are wide, and all the rows of one index list have
// this many elements together.
constexpr int64_t kSmallList = 128;
// If it needs no separate totals, a job of fewer bytes is done before a sort would be.
constexpr double kSmallJob = 256 << 10;
// Fewer lanes than this that share an index do not amortise its sort.
constexpr int64_t kFewSharers = 4;
// All the replicas of a table this small stay in the L1 cache.
constexpr int64_t kSmallTable = 4 << 10;
// A replica is cleared and merged, so it should see several entries for each bin.
constexpr int64_t kEntriesPerReplicaBin = 4;
constexpr int64_t kSample = 64;

// Whether neighbouring indices are often equal, judging by three samples of the first lane.
bool index_repeats(const ScatterPlan& plan) {
  const IndexReader reader(plan.lanes, plan.table);
  IndexBlock block;
  int64_t equal = 0;
  for (const int64_t quarter : {1, 2, 3}) {
    const int64_t first = (plan.entries.extent - kSample) / 4 * quarter;
    reader.read_unchecked(block, advanced({}, plan.entries, first), plan.entries, kSample);
    for (int64_t i = 1; i < kSample; ++i) equal += block[i] == block[i - 1] ? 1 : 0;
  }
  return equal >= kSample;
}

bool prefers_sort(const ScatterPlan& plan) {
  const bool is_ordered = has_documented_order(plan);
  if (is_ordered && plan.entries.extent >= kShortLane) return true;
  const int64_t sharing = plan.lanes.count() / plan.index_lanes();
  const int64_t fewest_lanes = std::max(kSmallList / plan.entries.extent, kFewSharers);
  // Groups keep separate totals in registers, and take two axes of lanes at once.
  const bool has_few = plan.entries.extent < kWideRow && is_floating(plan.dtype()) &&
                       plan.options.reduce != Reduce::Set;
  if (is_ordered || plan.is_staged() || has_few) return sharing >= fewest_lanes;

  const double bytes =
      static_cast<double>(plan.lanes.count()) * plan.entries.extent * size_of(plan.dtype());
  return bytes >= kSmallJob && plan.lanes.axes[0].stride[kTable] == 1 &&
         plan.row_width() >= std::max(fewest_lanes, kWideRow);
}

// To set one slice is a copy, which has strategies for every layout.
bool copy_slice(const ScatterPlan& plan, const Start& start, const Stream& stream) {
  if (plan.options.reduce != Reduce::Set || plan.entries.extent != 1 || plan.index_lanes() != 1) {
    return false;
  }
  IndexBlock slot;
  IndexReader(plan.lanes, plan.table).read(slot, {}, plan.entries, 1);
  start();
  if (slot[0] < 0) return true;  // Padding.
  Walk walk = lanes_of(plan).pair(kTable, kValues);
  walk.advance({slot[0] * plan.table.stride});
  Operators().copy(plan_copy(walk, plan.conjugate), stream);
  return true;
}

}  // namespace

bool has_documented_order(const ScatterPlan& plan) {
  // Dense lines are tables of scalars, even if they share an index.
  return plan.promises_order && plan.is_order_sensitive() && plan.table.stride != 1 &&
         plan.index_lanes() < plan.lanes.count();
}

Walk lanes_of(const ScatterPlan& plan) {
  Walk lanes = plan.lanes;
  if (plan.constant) lanes.operands[kValues].address = Operand(&*plan.constant, {}).address;
  return lanes;
}

void follow_the_table(Walk& lanes) {
  Axis* const fastest = std::ranges::min_element(
      lanes.axes, {}, [](const Axis& axis) { return std::abs(axis.stride[kTable]); });
  if (fastest->extent >= 2 * kWideRow) std::rotate(lanes.axes.begin(), fastest, fastest + 1);
  if (lanes.axes.size() < 3 || shape_of(lanes).area() >= kSmallList) return;
  Axis* const longest =
      std::ranges::max_element(lanes.axes.begin() + 1, lanes.axes.end(), {}, &Axis::extent);
  std::rotate(lanes.axes.begin() + 1, longest, longest + 1);
}

int64_t scratch_budget(const ScatterPlan& plan) {
  constexpr int64_t kBytesPerEntry = 32;
  constexpr int64_t kNegligible = 16 << 20;
  const int64_t entries = std::min(plan.index_lanes() * plan.entries.extent, kScratchLimit);
  return std::min(kNegligible + kBytesPerEntry * entries, kScratchLimit);
}

int replicas_for(const ScatterPlan& plan, int64_t entries, int64_t cell_bytes) {
  const int64_t bins = plan.table.bound;
  if (entries < kBlock || entries / (kReplicas * kEntriesPerReplicaBin) < bins) return 1;
  return bins * cell_bytes <= kSmallTable || index_repeats(plan) ? kReplicas : 1;
}

void Operators::scatter(const ScatterPlan& plan, const Start& start, const Stream& stream) {
  if (plan.table.bound == 0) {  // Every index is bad, unless it is padding.
    const IndexReader reader(plan.lanes, plan.table);
    return for_each_step(plan.lanes, 0, plan.lanes.count(), [&](const Offsets& at) {
      reader.check(at, plan.entries, kUnitAxis, {plan.entries.extent});
    });
  }
  if (copy_slice(plan, start, stream) || bincount_private(plan, start, stream)) return;
  if (prefers_sort(plan) || !scatter_bins(plan, start, stream)) scatter_sorted(plan, start, stream);
}

}  // namespace strew::cpu
