#include "cpu/reducer.h"

#include "core/arithmetic.h"
#include "cpu/groups.h"

namespace strew::cpu {
namespace {

// Names no position, since a list has fewer members.
constexpr u32 kNobody = UINT32_MAX;
// Strided columns each keep a line of the values and of the table in the cache.
constexpr int64_t kStridedColumns = 16;
// A group has a fixed cost, which this many rows repay, or this many bytes. Where its own members
// bring fewer, a block has several layers.
constexpr int64_t kRowsPerGroup = 16;
constexpr int64_t kLayeredBytes = 2048;
static_assert(kLayeredBytes <= sizeof(BlockBuffer));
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

Sheet Reducer::largest_block(const ReductionPlan& plan) {
  const Axis& columns = plan.lanes.axes[0];
  const Axis& layers = second_axis(plan.lanes);
  const auto shares_weight = [&](const Axis& axis) {
    return !plan.weights || axis.stride[kIndex] == 0;
  };
  const auto is_strided = [&](int k) {
    return std::abs(columns.stride[k]) * size_of(plan.dtype()) >= kCacheLine;
  };
  if (!shares_weight(columns)) return {1};
  if (is_strided(kValues)) return {std::min(columns.extent, kStridedColumns)};

  const int wide_size = size_of(wide_dtype(plan.dtype()));
  const bool sets = plan.options.reduce == Reduce::Set;
  const int64_t width =
      std::min<int64_t>(columns.extent, sets ? INT64_MAX : sizeof(BlockBuffer) / wide_size);
  if (!shares_weight(layers) || is_strided(kTable)) return {width};

  const int64_t own_rows = sets ? 1 : plan.entries.extent / std::max<int64_t>(plan.table.bound, 1);
  const int64_t wanted = ceil_div(kRowsPerGroup, std::max<int64_t>(own_rows, 1));
  return {width, std::clamp(kLayeredBytes / wide_size / width, int64_t{1},
                            std::min(wanted, layers.extent))};
}

int64_t Reducer::total_bytes(const ReductionPlan& plan) {
  const int64_t lane = size_of(wide_dtype(plan.dtype())) + (plan.has_winners() ? sizeof(u32) : 0);
  return round_up(largest_block(plan).area() * lane, kCacheLine);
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

void Reducer::select_block(const Offsets& at, Sheet block) {
  has_factors_ &= at[kIndex] == at_[kIndex];
  at_ = at;
  block_ = block;
  values_ = slices_of(kValues, plan_.entries.stride[kValues]);
  table_ = slices_of(kTable, plan_.table.stride);
  if (plan_.has_winners()) winners_ = slices_of(kWinners, plan_.winner_stride);
  if (plan_.options.reduce == Reduce::Set) {
    members_ahead_ = rows_ahead(values_.run_bytes * block.rows, kTermsAhead);
  }
}

Reducer::Slices Reducer::slices_of(int k, int64_t stride) const {
  const Grid first = grid_of(plan_.lanes, k, at_);
  const int size = plan_.lanes.operands[k].size();
  return {first, stride * size, first.step == size ? std::min(block_.count * size, kLookahead) : 1};
}

[[gnu::always_inline]] inline void Reducer::fetch(const Slices& slices, int64_t slice) const {
  const Grid layers = slices[slice];
  for (int64_t i = 0; i < block_.rows; ++i) prefetch_run(layers.row(i), slices.run_bytes);
}

void Reducer::reduce_groups(Range members, int64_t longest) {
  for (Range group{0, members.begin}; group.end < members.end;) {
    group = group_from(plan_.members, group.end, members.end);
    fetch(table_, plan_.members[std::min(group.end + kMembersAhead, members.end - 1)].group);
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
  folds_.settle({block_, table_[number], dense_grid(&buffer.numbers, wide_size_, block_.count),
                 repeated_grid(&count)},
                plan_.options);
}

Reducer::Total Reducer::total_in(const Ready& ready, int64_t term) const {
  std::byte* const numbers = ready.data + term * ready.pitch;
  return {numbers, reinterpret_cast<u32*>(numbers + block_.area() * wide_size_)};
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
  Terms terms{.sheet = {block_.count, members.size()},
              .values = {values_.first.data, values_.first.step, values_.spacing},
              .rows = &rows_[first],
              .conjugate = plan_.conjugate,
              .layers = block_.rows,
              .layer_pitch = values_.first.pitch};
  if (plan_.weights || plan_.alpha) {
    if (!has_factors_) look_up_factors();
    terms.factors = &factors_[first * wide_size_];
  }
  if (plan_.has_winners()) {
    terms.names = &positions_[first];
    std::fill_n(total.winners, block_.area(), positions_[first]);
  }
  folds_.fold(total.numbers, total.winners, terms);
}

void Reducer::merge(Total total, Total later, bool resumes) const {
  constexpr u32 kLater = kNobody - 1;
  const int64_t lanes = block_.area();
  Terms terms{{lanes}, dense_grid(later.numbers, wide_size_, lanes), nullptr, resumes};
  if (!plan_.has_winners()) return fold_wide_(total.numbers, nullptr, terms);

  terms.names = &kLater;
  if (!resumes) std::fill_n(total.winners, lanes, kLater);
  fold_wide_(total.numbers, total.winners, terms);
  for (int64_t c = 0; c < lanes; ++c) {
    total.winners[c] = total.winners[c] == kLater ? later.winners[c] : total.winners[c];
  }
}

void Reducer::set(Range group) {
  // Only the last member counts, but a bad row is an error anywhere.
  for (int64_t i = plan_.rows ? group.begin : group.end - 1; i < group.end; ++i)
    look_up({i, i + 1});
  const int64_t* const row = &rows_[group.end - 1 - known_.begin];
  fetch(values_, row[members_ahead_]);

  const Member last = plan_.members[group.end - 1];
  move_(table_[last.group], values_[*row], block_);
  if (!plan_.has_winners()) return;
  const i64 position = last.position;
  move_sheet(winners_[last.group], repeated_grid(&position), block_, sizeof(position));
}

void Reducer::name_winners(Total total, int64_t number) const {
  Buffer old;
  if (plan_.options.include_self) {
    const Grid table = table_[number];
    folds_.fold(&old.numbers, nullptr,
                {.sheet = {block_.count},
                 .values = table,
                 .layers = block_.rows,
                 .layer_pitch = table.pitch});
    std::fill_n(old.winners.begin(), block_.area(), kNobody);
    merge(old.total(), total, true);
    total = old.total();
  }
  const Grid winners = winners_[number];
  const u32* next = total.winners;
  for (int64_t layer = 0; layer < block_.rows; ++layer) {
    for (int64_t c = 0; c < block_.count; ++c, ++next) {
      if (*next != kNobody) winners.at<i64>(c, layer) = *next;
    }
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

}  // namespace strew::cpu
