// A scatter whose dtype or options the atomics cannot honour is staged: its values are reduced into
// wide accumulators in scratch, counted if need be, and then settled into the output.
#include "core/arithmetic.h"
#include "cuda/accumulate.h"
#include "cuda/families.h"
#include "cuda/steps.h"
#include "cuda/table.h"

namespace strew::cuda {
namespace {

using kernels::kCounts;
using kernels::kTotals;

// Lanes below which a piece would read the source in stretches too short for the memory.
constexpr int64_t kFewestLanes = 256;

// Accumulators for some lanes, laid out in the table's order. Lanes that share their index share
// their counts and keys too.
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
  int slot_axis() const { return place_; }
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

class StagedScatter {
 public:
  StagedScatter(const ScatterPlan& plan, Queue& queue)
      : plan_(plan),
        queue_(queue),
        wide_(wide_dtype(plan.dtype())),
        counted_(plan.options.reduce == Reduce::Mean || !plan.options.include_self),
        staging_(plan_staging(plan, kScratchLimit)) {
    // Atomics are several times faster on accumulators that stay in the L2 cache.
    const int64_t cached = queue.limits().l2_bytes / 2 / (staging_.slots * size_of(wide_));
    if (cached >= kFewestLanes) staging_.lanes = std::min(staging_.lanes, floor_pow2(cached));
  }

  void run() {
    const int64_t totals = std::min(staging_.lanes, plan_.lanes.count()) * staging_.slots;
    const int64_t counts = std::min(staging_.lanes, plan_.index_lanes()) * staging_.slots;
    const int64_t total_bytes = round_up(totals * size_of(wide_), kWidestWord);
    const int64_t count_bytes = counted_ ? counts * kCountBytes : 0;
    const Scratch scratch =
        queue_.scratch(total_bytes + count_bytes + (staging_.hashed ? counts * kHashBytes : 0));
    totals_ = {scratch.data(), wide_};
    counts_ = {counted_ ? scratch.data() + total_bytes : nullptr, DType::Int64};
    keys_ = {scratch.data() + total_bytes + count_bytes, DType::Int64};
    slot_numbers_ = {keys_.at(counts), DType::Int32};

    for_each_piece(plan_.lanes, staging_.lanes, [&](const Walk& lanes) {
      if (staging_.hashed) {
        stage(lanes, {0, staging_.slots});
        return;
      }
      const int64_t bound = plan_.table.bound;
      for (int64_t start = 0; start < bound; start += staging_.slots) {
        stage(lanes, {start, std::min(staging_.slots, bound - start)});
      }
    });
  }

 private:
  void stage(const Walk& lanes, Window window) const {
    const Cells cells(lanes, {window.size, {0, 0, plan_.table.stride}});
    ScatterPlan part = plan_;
    part.lanes = lanes;
    if (staging_.hashed) hash(part, cells);
    if (counted_) count(part, cells, window);

    const View totals(totals_.at(), wide_, Layout({cells.totals()}));
    fill(plan_fill(totals, identity_of(plan_.options.reduce, wide_)), queue_);
    part.table.stride = cells.lay_out(part.lanes, kTable, totals_, kTotals);
    accumulate(part, window, queue_);
    settle(cells, window);
  }

  // Replaces the index of `part` by slot numbers.
  void hash(ScatterPlan& part, const Cells& cells) const {
    IndexPlan keyed = part;
    keyed.table.stride = cells.lay_out(keyed.lanes, kTable, keys_, kCounts);
    keyed.entries.stride[kValues] = cells.lay_out(keyed.lanes, kValues, slot_numbers_, kCounts);
    keyed.lanes.drop_repeats(kIndex);
    const kernels::HashArgs args{table_args(keyed.table, queue_), staging_.slots};
    const Steps steps(keyed.flatten(), {staging_.slots, {0, 0, keyed.table.stride}});
    queue_.set_bytes(keys_.at(), static_cast<uint8_t>(kernels::kNoKey), cells.counts() * 8);
    queue_.launch({"scatter_hash", {keyed.lanes.operands[kIndex].dtype, steps.type()}},
                  steps.grid(1), &args, steps.encoded());

    part.entries.stride[kIndex] = cells.lay_out(part.lanes, kIndex, slot_numbers_, kCounts);
    part.table = {staging_.slots, 0, nullptr, 0};
  }

  void count(const IndexPlan& part, const Cells& cells, Window window) const {
    ScatterPlan ones{part, {.reduce = Reduce::Sum}, Value::of(int64_t{1})};
    ones.table.stride = cells.lay_out(ones.lanes, kTable, counts_, kCounts);
    ones.lanes.operands[kValues] = {nullptr, DType::Int64};
    ones.lanes.drop_repeats(kIndex);
    queue_.set_bytes(counts_.at(), 0, cells.counts() * kCountBytes);
    accumulate(ones, window, queue_);
  }

  void settle(const Cells& cells, Window window) const {
    Walk walk = cells.walk();
    walk.operands = {walk.operands[kOut], totals_, counts_};
    walk.advance({window.start * plan_.table.stride});
    if (staging_.hashed) walk.axes[cells.slot_axis()].stride[kOut] = 0;
    walk.merge();
    const int width = walk.widest_vector({kOut, kTotals}, staging_.hashed ? plan_.table.stride : 0);
    walk.vectorise(width);
    walk.merge();

    const Steps steps(walk);
    const kernels::SettleArgs args{staging_.hashed ? static_cast<i64*>(keys_.at()) : nullptr,
                                   plan_.table.stride, plan_.options.include_self,
                                   plan_.options.reduce == Reduce::Mean};
    queue_.launch({"scatter_settle", {plan_.options.reduce, plan_.dtype(), width, steps.type()}},
                  steps.grid(kernels::unroll_for(size_of(wide_) * width)), &args, steps.encoded());
  }

  const ScatterPlan& plan_;
  Queue& queue_;
  DType wide_;
  bool counted_;
  Staging staging_;
  Operand totals_;
  Operand counts_;
  Operand keys_;
  Operand slot_numbers_;
};

}  // namespace

void scatter(const ScatterPlan& plan, Queue& queue) {
  if (plan.table.bound == 0) {
    // Every index is bad, so nothing is written, and any dtype will do to report it.
    ScatterPlan check{plan, {.reduce = Reduce::Sum}, Value{}};
    check.lanes.operands[kValues] = check.lanes.operands[kTable] = {nullptr, DType::Int64};
    accumulate(check, {0, 0}, queue);
  } else if (plan.is_staged()) {
    StagedScatter(plan, queue).run();
  } else {
    accumulate(plan, {0, plan.table.bound}, queue);
  }
}

}  // namespace strew::cuda
