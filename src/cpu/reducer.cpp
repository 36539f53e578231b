#include "cpu/reducer.h"

#include "core/arithmetic.h"
#include "cpu/groups.h"

namespace strew::cpu {
namespace {

// Names no position, since a list has fewer members.
constexpr u32 kNobody = UINT32_MAX;
// Strided columns each keep a line of the values and of the table in the cache.
constexpr int64_t kStridedColumns = 16;
// Members from the prefetch of a row of the table to its use.
constexpr int64_t kMembersAhead = 4;

// Element `position` of a list for each member, converted to `dtype`.
void gather_list(void* to, DType dtype, const EntryList& list, std::span<const Member> members) {
  BlockBuffer picked;
  visit_word(list.data.size(), [&]<typename W> {
    const Grid from{static_cast<std::byte*>(list.at(0)), list.stride * list.data.size()};
    auto* next = reinterpret_cast<W*>(&picked);
    for (const Member member : members) *next++ = from.at<W>(member.position, 0);
  });
  const int64_t count = std::ssize(members);
  Converter(dtype, list.data.dtype)(dense_grid(to, size_of(dtype), count),
                                    dense_grid(&picked, list.data.size(), count), {count});
}

}  // namespace

int64_t Reducer::block_width(const ReductionPlan& plan) {
  const Axis& columns = plan.lanes.axes[0];
  if (plan.weights && columns.stride[kIndex] != 0) return 1;  // A block has one weight.
  const bool is_strided = std::abs(columns.stride[kValues]) * size_of(plan.dtype()) >= kCacheLine;
  const int64_t most =
      is_strided ? kStridedColumns : sizeof(BlockBuffer) / size_of(wide_dtype(plan.dtype()));
  return std::min(columns.extent,
                  plan.options.reduce == Reduce::Set && !is_strided ? INT64_MAX : most);
}

int64_t Reducer::total_bytes(const ReductionPlan& plan) {
  const int64_t column = size_of(wide_dtype(plan.dtype())) + (plan.has_winners() ? sizeof(u32) : 0);
  return round_up(block_width(plan) * column, kCacheLine);
}

Reducer::Reducer(const ReductionPlan& plan, Range reach)
    : plan_(plan),
      reach_(reach),
      wide_size_(size_of(wide_dtype(plan.dtype()))),
      move_(plan.dtype(), plan.dtype(), plan.conjugate && plan.options.reduce == Reduce::Set) {
  if (plan.options.reduce == Reduce::Set) return;
  folds_ = {folds_for(plan.options.reduce, plan.lanes.operands[kValues].dtype).fold,
            folds_for(plan.options.reduce, plan.dtype()).settle};
  fold_wide_ = folds_for(plan.options.reduce, wide_dtype(plan.dtype())).fold;
}

void Reducer::select_block(const Offsets& at, int64_t width) {
  has_factors_ &= at[kIndex] == at_[kIndex];
  at_ = at;
  width_ = width;
  values_ = grid_of(plan_.lanes, kValues, at, plan_.lanes.axes[0], plan_.entries);
}

void Reducer::reduce_groups(Range members, int64_t longest) {
  const Grid table = row_of(kTable, 0);
  const int size = size_of(plan_.dtype());
  const int64_t row_bytes = table.step == size ? std::min(width_ * size, kLookahead) : 1;
  for (Range group{0, members.begin}; group.end < members.end;) {
    group = group_from(plan_.members, group.end, members.end);
    const Member later = plan_.members[std::min(group.end + kMembersAhead, members.end - 1)];
    prefetch_run(table.data + later.group * plan_.table.stride * size, row_bytes);
    if (group.size() <= longest) reduce(group, {});
  }
}

void Reducer::prepare(Range group, const Ready& ready, Range terms) {
  for (int64_t term = terms.begin; term < terms.end; ++term) {
    fold_piece(total_in(ready, term), group, ready.level - 1, term, {});
  }
}

void Reducer::reduce(Range group, const Ready& ready) {
  if (plan_.options.reduce == Reduce::Set) return set(group);
  int level = 0;
  while (terms_at(level, group) >= 2 * kPiece) ++level;
  Buffer buffer;
  fold_terms(buffer.total(), group, level, {0, terms_at(level, group)}, ready);

  const int64_t number = plan_.members[group.begin].group;
  if (plan_.has_winners()) name_winners(buffer.total(), number);
  int64_t count = group.size();
  folds_.settle({{width_},
                 row_of(kTable, number * plan_.table.stride),
                 dense_grid(&buffer.numbers, wide_size_, width_),
                 repeated_grid(&count)},
                plan_.options);
}

Reducer::Total Reducer::total_in(const Ready& ready, int64_t term) const {
  std::byte* const numbers = ready.data + term * ready.pitch;
  return {numbers, reinterpret_cast<u32*>(numbers + width_ * wide_size_)};
}

void Reducer::fold_piece(Total total, Range group, int level, int64_t piece, const Ready& ready) {
  const bool is_last = piece + 1 == terms_at(level + 1, group);
  const int64_t end = is_last ? terms_at(level, group) : (piece + 1) * kPiece;
  fold_terms(total, group, level, {piece * kPiece, end}, ready);
}

void Reducer::fold_terms(Total total, Range group, int level, Range terms, const Ready& ready) {
  if (level == 0) return fold_members(total, {group.begin + terms.begin, group.begin + terms.end});
  Buffer buffer;
  for (int64_t term = terms.begin; term < terms.end; ++term) {
    if (level != ready.level) fold_piece(buffer.total(), group, level - 1, term, ready);
    merge(total, level == ready.level ? total_in(ready, term) : buffer.total(), term > terms.begin);
  }
}

void Reducer::fold_members(Total total, Range members) {
  look_up(members);
  const int64_t first = members.begin - known_.begin;
  Terms terms{{width_, members.size()}, values_, &rows_[first], false, plan_.conjugate};
  if (plan_.weights || plan_.alpha) {
    if (!has_factors_) look_up_factors();
    terms.factors = &factors_[first * wide_size_];
  }
  if (plan_.has_winners()) {
    terms.names = &positions_[first];
    std::fill_n(total.winners, width_, positions_[first]);
  }
  folds_.fold(total.numbers, total.winners, terms);
}

void Reducer::merge(Total total, Total later, bool resumes) const {
  constexpr u32 kLater = kNobody - 1;
  Terms terms{{width_}, dense_grid(later.numbers, wide_size_, width_), nullptr, resumes};
  if (!plan_.has_winners()) return fold_wide_(total.numbers, nullptr, terms);

  terms.names = &kLater;
  if (!resumes) std::fill_n(total.winners, width_, kLater);
  fold_wide_(total.numbers, total.winners, terms);
  for (int64_t c = 0; c < width_; ++c) {
    total.winners[c] = total.winners[c] == kLater ? later.winners[c] : total.winners[c];
  }
}

void Reducer::set(Range group) {
  // Only the last member counts, but a bad row is an error anywhere.
  for (int64_t i = plan_.rows ? group.begin : group.end - 1; i < group.end; ++i)
    look_up({i, i + 1});
  const int64_t* const row = &rows_[group.end - 1 - known_.begin];
  const int size = size_of(plan_.dtype());
  const int64_t bytes = values_.step == size ? std::min(width_ * size, kLookahead) : 1;
  prefetch_run(values_.row(row[rows_ahead(bytes, kTermsAhead)]), bytes);

  const Member last = plan_.members[group.end - 1];
  move_(row_of(kTable, last.group * plan_.table.stride), values_.from(0, *row), {width_});
  if (!plan_.has_winners()) return;
  const Grid winners = row_of(kWinners, last.group * plan_.winner_stride);
  for (int64_t c = 0; c < width_; ++c) winners.at<i64>(c, 0) = last.position;
}

void Reducer::name_winners(Total total, int64_t number) const {
  Buffer old;
  if (plan_.options.include_self) {
    folds_.fold(&old.numbers, nullptr, {{width_}, row_of(kTable, number * plan_.table.stride)});
    std::fill_n(old.winners.begin(), width_, kNobody);
    merge(old.total(), total, true);
    total = old.total();
  }
  const Grid winners = row_of(kWinners, number * plan_.winner_stride);
  for (int64_t c = 0; c < width_; ++c) {
    if (total.winners[c] != kNobody) winners.at<i64>(c, 0) = total.winners[c];
  }
}

// Makes `known_` cover `members` and, as far as there are any, the ones that they fetch ahead.
void Reducer::look_up(Range members) {
  const int64_t needed = std::min(members.end + kTermsAhead, reach_.end);
  if (members.begin >= known_.begin && needed <= known_.end) return;
  known_ = {members.begin, std::min(members.begin + kBlock, reach_.end)};
  const int64_t count = known_.size();
  const std::span known(plan_.members + known_.begin, count);
  for (int64_t i = 0; i < count; ++i) rows_[i] = positions_[i] = known[i].position;

  if (plan_.rows) {
    gather_list(rows_.data(), DType::Int64, plan_.rows, known);
    const TableAxis& source = plan_.source;
    for (int64_t i = 0; i < count; ++i) {
      if (rows_[i] >= 0 && rows_[i] < source.bound) continue;
      throw IndexError(source.op, source.dim, rows_[i], positions_[i], source.bound);
    }
  }
  std::fill_n(&rows_[count], kTermsAhead, rows_[count - 1]);
  has_factors_ = false;
}

void Reducer::look_up_factors() {
  const int64_t count = known_.size();
  if (plan_.weights) {
    const auto offset = static_cast<int64_t>(plan_.lanes.operands[kIndex].address_at(at_[kIndex]));
    const EntryList own{{plan_.weights.data.at(offset), plan_.dtype()}, plan_.weights.stride};
    gather_list(&factors_, wide_dtype(plan_.dtype()), own,
                {plan_.members + known_.begin, plan_.members + known_.end});
  } else {
    move_sheet(dense_grid(&factors_, wide_size_, count), repeated_grid(&*plan_.alpha), {count},
               wide_size_);
  }
  has_factors_ = true;
}

Grid Reducer::row_of(int k, int64_t offset) const {
  Offsets at = at_;
  at[k] += offset;
  return grid_of(plan_.lanes, k, at, plan_.lanes.axes[0], kUnitAxis);
}

}  // namespace strew::cpu
