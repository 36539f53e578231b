// Each group has one owning task, which reduces it in the order that plan/members.h fixes.
#include <span>

#include "cpu/families.h"
#include "cpu/indices.h"
#include "cpu/reduce_loops.h"
#include "cpu/threads.h"

namespace strew::cpu {
namespace {

using Group = std::span<const Member>;
struct alignas(64) Row : std::array<std::byte, kBlock * kWidestWord> {};

// Reduces up to `kBlock` columns at a time.
class Reducer {
 public:
  explicit Reducer(const ReductionPlan& plan)
      : plan_(plan),
        operands_(plan.lanes.operands),
        columns_(plan.lanes.axes[0]),
        sets_(plan.options.reduce == Reduce::Set),
        loops_(loops_for(plan.options.reduce, plan.dtype())),
        identity_(sets_ ? Value{} : identity_of(plan.options.reduce, loops_.dtype)),
        widen_(loops_.dtype, plan.dtype(), plan.conjugate),
        widen_old_(loops_.dtype, plan.dtype()),
        move_(loops_.dtype, loops_.dtype),
        widen_row_(DType::Int64, plan.rows.data.dtype) {}

  void reduce(Group group, const Offsets& at, int64_t width) {
    group_ = group;
    at_ = at;
    width_ = width;
    int level = 0;
    while (loops_.rank == nullptr && terms(level) >= 2 * kPiece) ++level;
    std::fill_n(winners_.begin(), width, group[0].position);
    Row totals;
    fold(totals, level, {0, terms(level)});

    const int64_t number = group[0].group;
    void* const out = operands_[kTable].at(at[kTable] + number * plan_.table.stride);
    if (plan_.has_winners()) write_winners(totals, out, number);
    if (sets_) {
      move_(out, columns_.stride[kTable], totals.data(), 1, width);
    } else {
      loops_.settle(out, columns_.stride[kTable], totals.data(), width, std::ssize(group),
                    plan_.options);
    }
  }

 private:
  // Level 0 has the entries as terms, and each further level the pieces of the one below.
  int64_t terms(int level) const {
    return level == 0 ? std::ssize(group_) : terms(level - 1) / kPiece;
  }

  void fold(Row& totals, int level, Range range) {
    constexpr int64_t kFirstRow = 0;
    move_(totals.data(), 1, &identity_, 0, width_);
    Row term;
    for (int64_t i = range.begin; i < range.end; ++i) {
      if (level == 0) {
        read(term, group_[i].position);
        if (plan_.has_winners()) {
          loops_.rank(winners_.data(), group_[i].position, term.data(), totals.data(), width_);
        }
      } else {
        const int64_t end = i + 1 == terms(level) ? terms(level - 1) : (i + 1) * kPiece;
        fold(term, level - 1, {i * kPiece, end});
      }
      loops_.reduce({totals.data(), 0, 1}, {term.data(), 0, 1}, &kFirstRow, 1, width_);
    }
  }

  void read(Row& values, int64_t position) const {
    int64_t row = position;
    if (plan_.rows) {
      widen_row_(&row, 1, plan_.rows.at(position), 1, 1);
      const TableAxis& source = plan_.source;
      if (row < 0 || row >= source.bound) {
        throw IndexError(source.op, source.dim, row, position, source.bound);
      }
    }
    widen_(values.data(), 1,
           operands_[kValues].at(at_[kValues] + row * plan_.entries.stride[kValues]),
           columns_.stride[kValues], width_);
    if (plan_.weights) {
      Value weight;
      widen_(&weight, 1, plan_.weights.at(position), 1, 1);
      loops_.scale(values.data(), width_, weight);
    }
  }

  void write_winners(const Row& totals, const void* out, int64_t number) const {
    IndexBlock wins;
    std::fill_n(wins.begin(), width_, plan_.options.include_self ? 0 : 1);
    Row old;
    widen_old_(old.data(), 1, out, columns_.stride[kTable], width_);
    loops_.rank(wins.data(), 1, totals.data(), old.data(), width_);
    auto* const winners =
        static_cast<int64_t*>(operands_[kWinners].at(at_[kWinners] + number * plan_.winner_stride));
    for (int64_t c = 0; c < width_; ++c) {
      if (wins[c] != 0) winners[c * columns_.stride[kWinners]] = winners_[c];
    }
  }

  const ReductionPlan& plan_;
  const std::array<Operand, kOperands>& operands_;
  Axis columns_;
  bool sets_;
  ReduceLoops loops_;
  Value identity_;
  Converter widen_;
  Converter widen_old_;
  Converter move_;
  Converter widen_row_;

  Group group_;
  Offsets at_{};
  int64_t width_ = 0;
  IndexBlock winners_{};
};

}  // namespace

void reduce(const ReductionPlan& plan, const Stream& stream) {
  const int64_t count = plan.entries.extent;
  const auto end_of_group = [&](int64_t i) {
    while (i > 0 && i < count && plan.members[i].group == plan.members[i - 1].group) ++i;
    return i;
  };
  parallel_for(stream, count, count * plan.lanes.count(), [&](Range range) {
    Reducer reducer(plan);
    for (int64_t first = end_of_group(range.begin); first < range.end;) {
      const Group group(plan.members + first, plan.members + end_of_group(first + 1));
      first += std::ssize(group);
      if (group[0].group >= plan.table.bound) continue;
      for_each_run(plan.lanes, 0, plan.lanes.count(), [&](const Offsets& at, int64_t length) {
        for (int64_t column = 0; column < length; column += kBlock) {
          reducer.reduce(group, advanced(at, plan.lanes.axes[0], column),
                         std::min(kBlock, length - column));
        }
      });
    }
  });
}

}  // namespace strew::cpu
