// The choice of a scatter's strategy. It reads the plan and the index, and never the machine.
#include "cpu/families.h"
#include "cpu/kernels/entries.h"
#include "cpu/strategies.h"

namespace strew::cpu {
namespace {

// A row of this many elements costs more to reduce one by one than to sort.
constexpr int64_t kWideRow = 8;
// So do this many elements in all the rows of one list.
constexpr int64_t kSmallList = 128;
// A batch with this many lanes repays a sort that one of its rows would not.
constexpr int64_t kLargeBatch = 64;
// All the copies of a table this small stay in the L1 cache.
constexpr int64_t kSmallTable = 4 << 10;
// A copy is cleared and merged, so it should see several entries for each bin.
constexpr int64_t kEntriesPerCopiedBin = 4;
constexpr int64_t kSample = 64;

// Whether many neighbours in the first lane are equal, judging by three places in it.
bool repeats(const ScatterPlan& plan) {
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

bool sorts(const ScatterPlan& plan) {
  const bool is_ordered = has_promised_order(plan);
  if (is_ordered && plan.entries.extent >= kShortLane) return true;
  const int64_t width = plan.row_width();
  const int64_t fewest_lanes = kSmallList / plan.entries.extent;
  if (width >= kWideRow && width >= fewest_lanes) return true;

  // A batch of dense rows shares one sort. Narrow ones gain only if they need separate totals.
  const bool has_rows = width > 1 && plan.lanes.axes[0].stride[kTable] == 1;
  const int64_t sharing = plan.lanes.count() / plan.index_lanes();
  return has_rows && (width >= kWideRow || is_ordered) &&
         sharing >= std::max(fewest_lanes, kLargeBatch);
}

}  // namespace

bool has_promised_order(const ScatterPlan& plan) {
  // Dense lines are tables of scalars, even if they share an index.
  return plan.is_order_sensitive() && plan.table.stride != 1 &&
         plan.index_lanes() < plan.lanes.count();
}

Walk lanes_of(const ScatterPlan& plan) {
  Walk lanes = plan.lanes;
  if (plan.constant) lanes.operands[kValues].address = Operand(&*plan.constant, {}).address;
  return lanes;
}

int64_t scratch_budget(const ScatterPlan& plan) {
  constexpr int64_t kBytesPerEntry = 32;
  constexpr int64_t kNegligible = 16 << 20;
  const int64_t entries = std::min(plan.index_lanes() * plan.entries.extent, kScratchLimit);
  return std::min(kNegligible + kBytesPerEntry * entries, kScratchLimit);
}

int copies_for(const ScatterPlan& plan, int64_t entries, int64_t cell_bytes) {
  const int64_t bins = plan.table.bound;
  if (entries < kBlock || entries / (kCopies * kEntriesPerCopiedBin) < bins) return 1;
  return bins * cell_bytes <= kSmallTable || repeats(plan) ? kCopies : 1;
}

void scatter(const ScatterPlan& plan, const Start& start, const Stream& stream) {
  if (plan.table.bound == 0) {  // Every index is bad, unless it is padding.
    const IndexReader reader(plan.lanes, plan.table);
    return for_each_step(plan.lanes, 0, plan.lanes.count(), [&](const Offsets& at) {
      reader.check(at, plan.entries, kUnitAxis, {plan.entries.extent});
    });
  }
  if (bincount_private(plan, start, stream)) return;
  if (sorts(plan) || !scatter_bins(plan, start, stream)) scatter_sorted(plan, start, stream);
}

}  // namespace strew::cpu
