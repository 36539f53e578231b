// A scatter whose dtype or options cannot be honoured entry by entry is staged: its values are
// reduced into wide accumulators in scratch, counted if need be, and then settled into the output.
#include "core/arithmetic.h"
#include "cuda/families.h"
#include "cuda/steps.h"
#include "cuda/strategies.h"

namespace strew::cuda {
namespace {

using kernels::kCounts;
using kernels::kTotals;

// The rest is for the sort of a chunk.
constexpr int64_t kStagingLimit = kScratchLimit / 8 * 3;
// A tall table is cut into windows before its rows are cut into stretches too short for memory.
constexpr int64_t kFewestColumns = 64;

// Accumulators for some lanes, laid out in the table's order. Lanes that share their index share
// their counts.
class Cells {
 public:
  Cells(const Walk& lanes, const Axis& slots) : walk_(lanes.pair(kTable, kIndex)) {
    constexpr int kMovesWithIndex = 3;
    for (Axis& axis : walk_.axes) axis.stride[kMovesWithIndex] = axis.stride[1];
    place_ = lanes.place_of(slots);
    walk_.axes.insert(place_, {slots.extent, {1, 0, 0, 1}});
    totals_ = walk_.pack(kTotals, kOut);
    counts_ = walk_.pack(kCounts, kMovesWithIndex);
    for (Axis& axis : walk_.axes) axis.stride[kMovesWithIndex] = 0;
    walk_.axes[place_].stride[kOut] = slots.stride[kTable];
  }

  /// Over the output, the totals and the counts.
  const Walk& walk() const { return walk_; }
  int64_t totals() const { return totals_; }
  int64_t counts() const { return counts_; }

  /// Lays operand `k` of `lanes` out as operand `like` is here. Returns its stride along the slots.
  int64_t lay_out(Walk& lanes, int k, Operand operand, int like) const {
    lanes.operands[k] = operand;
    for (int d = 0; d < lanes.axes.size(); ++d) {
      lanes.axes[d].stride[k] = walk_.axes[d < place_ ? d : d + 1].stride[like];
    }
    return walk_.axes[place_].stride[like];
  }

 private:
  Walk walk_;
  int place_;
  int64_t totals_;
  int64_t counts_;
};

// How much of the table is staged at once.
struct Staging {
  explicit Staging(const ScatterPlan& plan) : wide(wide_dtype(plan.dtype())) {
    if (plan.options.reduce == Reduce::Mean || !plan.options.include_self) {
      count_bytes = kCountBytes;
    }
    const int64_t columns = std::min(plan.row_width(), kFewestColumns);
    slots = std::min(plan.table.bound, kStagingLimit / (columns * size_of(wide) + count_bytes));
    // Every lane has its own totals, but lanes that share their index share their counts.
    const int64_t room = kStagingLimit / slots;
    const int64_t sharing =
        (room - std::min(plan.index_lanes(), room) * count_bytes) / size_of(wide);
    lanes = std::max(room / (size_of(wide) + count_bytes), sharing);
    lanes = plan.lanes.count() <= lanes ? plan.lanes.count() : floor_pow2(lanes);
    totals_bytes = round_up(lanes * slots * size_of(wide), kWidestWord);
    bytes = totals_bytes + std::min(lanes, plan.index_lanes()) * slots * count_bytes;
  }

  DType wide;
  int count_bytes = 0;
  int64_t slots;
  int64_t lanes;
  int64_t totals_bytes;
  int64_t bytes;
};

void count(const IndexPlan& part, const Cells& cells, Operand counts, Window window, Queue& queue) {
  ScatterPlan ones{part, {.reduce = Reduce::Sum}, Value::of(int64_t{1})};
  ones.table.stride = cells.lay_out(ones.lanes, kTable, counts, kCounts);
  ones.lanes.operands[kValues] = {nullptr, DType::Int64};
  ones.lanes.drop_repeats(kIndex);
  queue.set_bytes(counts.at(), 0, cells.counts() * kCountBytes);
  scatter_atomic(ones, window, queue);
}

void settle(const ScatterPlan& plan, Walk cells, Queue& queue) {
  cells.merge();
  const int width = cells.widest_vector({kOut, kTotals});
  cells.vectorise(width);
  cells.merge();
  const Steps steps(cells);
  const kernels::SettleArgs args{plan.options.include_self, plan.options.reduce == Reduce::Mean};
  queue.launch({"scatter_settle", {plan.options.reduce, plan.dtype(), width, steps.type()}},
               steps.grid(kernels::unroll_for(cells.operands[kTotals].size() * width)), &args,
               steps.encoded());
}

}  // namespace

int64_t staged_bytes(const ScatterPlan& plan) { return Staging(plan).bytes; }

void scatter_staged(const ScatterPlan& plan, const Accumulate& accumulate, std::byte* scratch,
                    Queue& queue) {
  const Staging staging(plan);
  const Operand totals(scratch, staging.wide);
  const Operand counts(staging.count_bytes != 0 ? scratch + staging.totals_bytes : nullptr,
                       DType::Int64);
  const auto stage = [&](const Walk& lanes, Window window) {
    const Cells cells(lanes, {window.size, {0, 0, plan.table.stride}});
    ScatterPlan part = plan;
    part.lanes = lanes;
    part.options = {.reduce = plan.sums() ? Reduce::Sum : plan.options.reduce};
    if (staging.count_bytes != 0) count(part, cells, counts, window, queue);

    const View all(scratch, staging.wide, Layout({cells.totals()}));
    fill(plan_fill(all, identity_of(plan.options.reduce, staging.wide)), queue);
    part.table.stride = cells.lay_out(part.lanes, kTable, totals, kTotals);
    accumulate(part, window);

    Walk walk = cells.walk();
    walk.operands = {walk.operands[kOut], totals, counts};
    walk.advance({window.start * plan.table.stride});
    settle(plan, walk, queue);
  };
  for_each_piece(plan.lanes, staging.lanes, [&](const Walk& lanes) {
    for (int64_t start = 0; start < plan.table.bound; start += staging.slots) {
      stage(lanes, {start, std::min(staging.slots, plan.table.bound - start)});
    }
  });
}

}  // namespace strew::cuda
