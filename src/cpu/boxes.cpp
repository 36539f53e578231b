// Permutes in boxes that fit in the L1 cache. A box is read in the source's order, turned between
// two buffers, and written in the destination's. So memory sees only long runs, and strides that
// are powers of two cannot crowd a box into a few sets of the cache.
#include <cstdlib>

#include "core/arithmetic.h"
#include "cpu/convert.h"
#include "cpu/pages.h"
#include "cpu/strategies.h"
#include "plan/box.h"

namespace strew::cpu {
namespace {

constexpr int64_t kBoxBytes = 16 << 10;
// A smaller sheet costs more to call a kernel on than to move by a table of offsets.
constexpr int64_t kSmallSheet = 32;

// The buffers, as operands: the box in the order of the source, and in that of the destination.
constexpr int kHeld = 2;
constexpr int kTurned = 3;
// In the walk over the boxes, the same two count the steps along the axes that boxes cut.
constexpr std::array kCounters{2, 3};

// Gives operand `k` dense strides in the order of operand `like`.
void pack_like(Walk& walk, int k, int like) {
  AxisList order;
  for (int d = 0; d < walk.axes.size(); ++d) order.push_back(d);
  std::ranges::sort(order, {},
                    [&](int d) { return std::pair(std::abs(walk.axes[d].stride[like]), d); });
  int64_t count = 1;
  for (const int d : order) {
    Axis& axis = walk.axes[d];
    axis.stride[k] = axis.stride[like] == 0 ? 0 : count;
    if (axis.stride[k] != 0) count *= axis.extent;
  }
}

// A copy between two operands of a box, in the order of the one written.
Walk stage_of(const Walk& box, int to, int from) {
  Walk stage = box.pair(to, from);
  stage.drop_repeats(kDst);
  stage.simplify();
  return stage;
}

// The same, with the axis along which the source moves fastest as one of the first two.
Walk turn_of(const Walk& box, int to, int from) {
  Walk turn = stage_of(box, to, from);
  if (const int d = fastest_source_axis(turn); d > 1) {
    std::rotate(turn.axes.begin() + 1, turn.axes.begin() + d, turn.axes.begin() + d + 1);
  }
  return turn;
}

void move_sheets(const Walk& walk) {
  const int size = walk.operands[kDst].size();
  const Grid dst = grid_of(walk, kDst);
  const Grid src = grid_of(walk, kSrc);
  const Move move = move_for(dst, src, sheet_of(walk), size);
  for_each_sheet(walk, 0, walk.count(), [&](const Offsets& at, Sheet sheet) {
    move({dst.data + at[kDst] * size, dst.step, dst.pitch},
         {src.data + at[kSrc] * size, src.step, src.pitch}, sheet, size);
  });
}

class Boxes {
 public:
  Boxes(const CopyPlan& plan, const Stream& stream) : plan_(plan), box_(plan.walk) {
    const Operand dst = plan.walk.operands[kDst];
    const Operand src = plan.walk.operands[kSrc];
    // Elements are turned in the narrower of the two dtypes.
    narrows_ = dst.size() < src.size();
    box_.operands[kHeld] = box_.operands[kTurned] = {nullptr, narrows_ ? dst.dtype : src.dtype};
    cut_boxes();

    const double traffic = traffic_of(plan.walk);
    tasks_ = task_count(stream, boxes_.count(), traffic);
    stores_ = prepare_output(plan.walk, traffic, writers(), stream);
    if (sheet_of(turn_of(box_, kTurned, kHeld)).area() < kSmallSheet && boxes_.count() > 1) {
      tabulate();
    }
    const bool converts = dst.dtype != src.dtype || plan.conjugate;
    const Walk read = stage_of(box_, kHeld, kSrc);
    // A tile of wide elements has few rows, which do not crowd each other out of the cache.
    const int64_t cached = src.size() >= 8 ? limits().shared_cache : limits().core_cache;
    holds_ = tabulated_ || narrows_ || (read.axes.size() > 1 && traffic > cached);
    turns_ = tabulated_ || (converts && !narrows_) || stores_ == Stores::Streaming;
  }

  void run(const Stream& stream) const {
    run_shares(stream, tasks_, boxes_.count(), [&](int64_t /*task*/, Range range) {
      copy_range(range);
      finish_stores(stores_);
    });
  }

 private:
  struct Stages {
    Walk read;
    Walk turn;
    Walk write;
  };

  void cut_boxes() {
    // Gaps and reversals are dealt with as a box is read and written, so they do not shape it.
    Walk dense = plan_.walk;
    pack_like(dense, kHeld, kSrc);
    for (Axis& axis : dense.axes) axis.stride[kSrc] = axis.stride[kHeld];
    dense.pack(kDst, kDst);
    dense.operands = {box_.operands[kHeld], box_.operands[kHeld]};
    const Box box(dense, kBoxBytes / box_.operands[kHeld].size(), kCacheLine);

    for (int d = 0; d < box_.axes.size(); ++d) {
      Axis& axis = box_.axes[d];
      Axis step{ceil_div(axis.extent, box.span(d)), advanced({}, axis, box.span(d))};
      if (axis.extent % box.span(d) != 0) {
        step.stride[kCounters[cut_axes_.size()]] = box.span(d);
        cut_axes_.push_back(d);
      }
      boxes_.axes.push_back(step);
      axis.extent = box.span(d);
    }
    boxes_.merge();
    pack_like(box_, kHeld, kSrc);
    box_.pack(kTurned, kDst);
  }

  // Tasks keep apart if each has whole steps of the slowest axis that a box spans.
  Writers writers() const {
    int64_t reach = 0;
    for (const Axis& axis : box_.axes) reach += (axis.extent - 1) * axis.stride[kDst];
    return reach > plan_.walk.count() / tasks_ ? Writers::Mingled : Writers::Apart;
  }

  void tabulate() {
    tabulated_ = true;
    const Walk turn = stage_of(box_, kTurned, kHeld);
    for_each_step(turn, 0, turn.count(), [&](const Offsets& at) { table_[at[kDst]] = at[kSrc]; });
  }

  void copy_range(Range range) const {
    alignas(kCacheLine) std::array<std::array<std::byte, kBoxBytes>, 2> buffers;
    Walk box = box_;
    box.operands[kHeld] = {buffers[0].data(), box.operands[kHeld].dtype};
    box.operands[kTurned] = {buffers[1].data(), box.operands[kTurned].dtype};
    const auto dtype = [&](int k) { return box.operands[k].dtype; };
    const Converter read(dtype(kHeld), dtype(kSrc), plan_.conjugate && narrows_);
    const Converter write(dtype(kDst), dtype(kTurned), plan_.conjugate && !narrows_, stores_);

    Stages stages;
    for_each_step(boxes_, range.begin, range.end, [&](const Offsets& at) {
      if (clip(box, at) || stages.turn.axes.empty()) {
        stages = {stage_of(box, kHeld, kSrc),
                  turn_of(box, turns_ ? kTurned : kDst, holds_ ? kHeld : kSrc),
                  stage_of(box, kDst, kTurned)};
      }
      (holds_ ? stages.read : stages.turn).operands[kSrc].address =
          box.operands[kSrc].address_at(at[kSrc]);
      (turns_ ? stages.write : stages.turn).operands[kDst].address =
          box.operands[kDst].address_at(at[kDst]);
      if (holds_) read(stages.read, {0, stages.read.count()});
      tabulated_ ? look_up(stages.turn) : move_sheets(stages.turn);
      if (turns_) write(stages.write, {0, stages.write.count()});
    });
  }

  // Fits `box` into the tensor at `at`, and returns whether its extents changed.
  bool clip(Walk& box, const Offsets& at) const {
    bool changed = false;
    for (int cut = 0; cut < cut_axes_.size(); ++cut) {
      const int d = cut_axes_[cut];
      const int64_t left = plan_.walk.axes[d].extent - at[kCounters[cut]];
      const int64_t extent = std::min(box_.axes[d].extent, left);
      changed |= std::exchange(box.axes[d].extent, extent) != extent;
    }
    return changed;
  }

  // Turns a whole box, even if only a part of it was read.
  void look_up(const Walk& turn) const {
    visit_word(turn.operands[kDst].size(), [&]<typename W> {
      auto* const to = static_cast<W*>(turn.operands[kDst].at());
      const auto* const from = static_cast<const W*>(turn.operands[kSrc].at());
      const int64_t count = box_.count();
#pragma GCC unroll 8
      for (int64_t i = 0; i < count; ++i) to[i] = from[table_[i]];
    });
  }

  const CopyPlan& plan_;
  Walk box_;    // Within a whole box.
  Walk boxes_;  // From box to box.
  AxisList cut_axes_;
  int tasks_;
  Stores stores_;
  bool narrows_;
  // Each buffer is skipped where it would gain nothing.
  bool holds_;
  bool turns_;
  bool tabulated_ = false;
  std::array<u16, kBoxBytes> table_;
};

}  // namespace

void copy_boxes(const CopyPlan& plan, const Stream& stream) {
  const Walk& walk = plan.walk;
  const bool only_moves = walk.operands[kDst].dtype == walk.operands[kSrc].dtype && !plan.conjugate;
  if (only_moves && walk.count() <= kBoxBytes / walk.widest_element()) {
    move_sheets(turn_of(walk, kDst, kSrc));
  } else {
    Boxes(plan, stream).run(stream);
  }
}

}  // namespace strew::cpu
