#include "plan/staging.h"

#include "core/arithmetic.h"

namespace strew {
namespace {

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

  /// For one row of lanes that comes before the slots.
  void pad_rows() {
    walk_.axes[1].stride[kTotals] += 1;
    totals_ += walk_.axes[1].extent;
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

}  // namespace

Staging::Staging(const ScatterPlan& plan, bool pads)
    : plan_(plan),
      wide_(wide_dtype(plan.dtype())),
      count_bytes_(plan.needs_counts() ? kCountBytes : 0),
      pads_(pads) {
  const int64_t columns = std::min(plan.row_width(), kFewestColumns);
  slots_ = std::min(plan.table.bound, kStagingLimit / (columns * size_of(wide_) + count_bytes_));
  // Every lane has its own totals, but lanes that share their index share their counts.
  const int64_t room = kStagingLimit / slots_;
  const int64_t sharing =
      (room - std::min(plan.index_lanes(), room) * count_bytes_) / size_of(wide_);
  lanes_ = std::max(room / (size_of(wide_) + count_bytes_), sharing);
  lanes_ = plan.lanes.count() <= lanes_ ? plan.lanes.count() : floor_pow2(lanes_);
  totals_bytes_ = round_up((lanes_ + (pads ? 1 : 0)) * slots_ * size_of(wide_), kWidestWord);
  bytes_ = totals_bytes_ + std::min(lanes_, plan.index_lanes()) * slots_ * count_bytes_;
}

void Staging::for_each_stage(std::byte* scratch,
                             const std::function<void(const Stage&)>& visit) const {
  for_each_piece(plan_.lanes, lanes_, [&](const Walk& lanes) {
    for (int64_t first = 0; first < plan_.table.bound; first += slots_) {
      visit(stage_of(lanes, first, scratch));
    }
  });
}

Stage Staging::stage_of(const Walk& lanes, int64_t first_slot, std::byte* scratch) const {
  const int64_t slots = std::min(slots_, plan_.table.bound - first_slot);
  Cells cells(lanes, {slots, {0, 0, plan_.table.stride}});
  if (pads_) cells.pad_rows();
  const Operand totals(scratch, wide_);
  const Operand counts(count_bytes_ != 0 ? scratch + totals_bytes_ : nullptr, DType::Int64);
  const FillPlan clear = plan_fill(View(scratch, wide_, Layout({cells.totals()})),
                                   identity_of(plan_.options.reduce, wide_));
  Stage stage{first_slot, slots, clear, plan_, std::nullopt, cells.counts(), cells.walk()};
  stage.totals.lanes = lanes;
  stage.totals.options = {.reduce = plan_.sums() ? Reduce::Sum : plan_.options.reduce};

  if (count_bytes_ != 0) {
    ScatterPlan ones{static_cast<const IndexPlan&>(stage.totals),
                     {.reduce = Reduce::Sum},
                     Value::of(int64_t{1})};
    ones.is_histogram = true;
    ones.table.stride = cells.lay_out(ones.lanes, kTable, counts, kCounts);
    ones.lanes.operands[kValues] = {nullptr, DType::Int64};
    ones.entries.stride[kValues] = 0;
    for (Axis& axis : ones.lanes.axes) axis.stride[kValues] = 0;
    ones.lanes.drop_repeats(kIndex);
    stage.counts = ones;
  }
  stage.totals.has_padded_rows = pads_;
  stage.totals.table.stride = cells.lay_out(stage.totals.lanes, kTable, totals, kTotals);
  stage.cells.operands = {stage.cells.operands[kOut], totals, counts};
  stage.cells.advance({first_slot * plan_.table.stride});
  return stage;
}

}  // namespace strew
