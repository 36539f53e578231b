#include "backend/cpu/index/reducer.h"

#include "backend/cpu/index/groups.h"
#include "core/arithmetic.h"

namespace strew::cpu {
namespace {

// No list is long enough to have this position.
constexpr u32 kNoWinner = UINT32_MAX;
// Each strided column occupies a cache line of the values and one of the table.
constexpr int64_t kStridedColumns = 16;
// A group has a fixed cost, which this many rows or bytes amortise. If groups have fewer, a block
// takes several batch elements together.
constexpr int64_t kRowsPerGroup = 16;
constexpr int64_t kBatchBytes = 2048;
static_assert(kBatchBytes <= sizeof(BlockBuffer));
constexpr int64_t kBlockElements = 2048;
// Members from the prefetch of a row of the table to its use.
constexpr int64_t kMembersAhead = 4;

// Whether the slices that a block visits are many and far apart. The processor prefetches others.
bool needs_prefetch(const ReductionPlan& plan) {
  const int64_t row = std::min(plan.lanes.axes[0].extent * size_of(plan.dtype()), kLookahead);
  const int64_t slices = plan.table.bound + std::max(plan.entries.extent, plan.source.bound);
  // It also keeps up with long rows, as long as they come from the last-level cache.
  const int64_t cache = row == kLookahead ? limits().shared_cache : limits().core_cache;
  const int64_t bytes = row == kLookahead ? plan.lanes.count() * size_of(plan.dtype()) : row;
  return plan.entries.extent > kMembersAhead && slices > cache / bytes &&
         std::abs(plan.table.stride) > std::abs(plan.lanes.axes[0].stride[kTable]);
}

// Element `position` of a list for each member, converted to `dtype`.
void gather_list(void* to, DType dtype, const EntryList& list, std::span<const Member> members) {
  BlockBuffer picked;
  visit_word(list.data.size(), [&]<typename W> {
    const View2d from{static_cast<std::byte*>(list.at(0)), list.stride * list.data.size()};
    auto* next = reinterpret_cast<W*>(&picked);
    for (const Member member : members) *next++ = from.at<W>(member.position, 0);
  });
  const int64_t count = std::ssize(members);
  Converter(dtype, list.data.dtype)(dense_view(to, size_of(dtype), count),
                                    dense_view(&picked, list.data.size(), count), {count});
}

}  // namespace

Shape2d Reducer::largest_block(const ReductionPlan& plan) {
  const Axis& columns = plan.lanes.axes[0];
  const Axis& batch = second_axis(plan.lanes);
  const auto shares_weight = [&](const Axis& axis) {
    return !plan.weights || axis.stride[kIndex] == 0;
  };
  const auto is_strided = [&](int k) {
    return std::abs(columns.stride[k]) * size_of(plan.dtype()) >= kCacheLine;
  };
  if (!shares_weight(columns)) return {1};

  const int wide_size = size_of(wide_dtype(plan.dtype()));
  const bool sets = plan.options.reduce == Reduce::Set;
  const int64_t room = sizeof(BlockBuffer) / wide_size;
  // So many lanes amortise the fixed cost of a block, however few the entries.
  const int64_t fewest = std::min(kBlockElements / std::max<int64_t>(plan.entries.extent, 1), room);
  int64_t width = sets ? INT64_MAX : room;
  if (is_strided(kValues) || is_strided(kTable)) width = std::max(kStridedColumns, fewest);
  width = std::min(width, columns.extent);
  if (!shares_weight(batch)) return {width};

  const int64_t own_rows = sets ? 1 : plan.entries.extent / std::max<int64_t>(plan.table.bound, 1);
  const int64_t wanted = ceil_div(kRowsPerGroup, std::max<int64_t>(own_rows, 1));
  const int64_t rows = std::max(std::min(kBatchBytes / wide_size / width, wanted), fewest / width);
  return {width, std::clamp(rows, int64_t{1}, batch.extent)};
}

int64_t Reducer::total_bytes(const ReductionPlan& plan) {
  const int64_t lane = size_of(wide_dtype(plan.dtype())) + (plan.has_winners() ? sizeof(u32) : 0);
  return round_up(largest_block(plan).area() * lane, kCacheLine);
}

Reducer::Reducer(const ReductionPlan& plan, Range reach)
    : plan_(plan),
      reach_(reach),
      wide_size_(size_of(wide_dtype(plan.dtype()))),
      fetches_(needs_prefetch(plan)),
      move_(plan.dtype(), plan.dtype(), plan.conjugate && plan.options.reduce == Reduce::Set) {
  if (plan.options.reduce == Reduce::Set) return;
  folds_ = {folds_for(plan.options.reduce, plan.lanes.operands[kValues].dtype).fold,
            folds_for(plan.options.reduce, plan.dtype()).settle};
  fold_wide_ = folds_for(plan.options.reduce, wide_dtype(plan.dtype())).fold;
  if (!plan.has_winners() && plan.lanes.operands[kValues].dtype == plan.dtype()) {
    short_groups_ = short_group_kernel(plan.options.reduce, plan.dtype());
  }
}

void Reducer::select_block(const Offsets& at, Shape2d block) {
  has_factors_ &= at[kIndex] == at_[kIndex];
  at_ = at;
  block_ = block;
  values_ = slices_of(kValues, plan_.entries.stride[kValues]);
  table_ = slices_of(kTable, plan_.table.stride);
  if (plan_.has_winners()) winners_ = slices_of(kWinners, plan_.winner_stride);
  members_ahead_ = rows_ahead(run_bytes(values_) * block.rows, kTermsAhead);
}

Slices Reducer::slices_of(int k, int64_t stride) const {
  return {view_of(plan_.lanes, k, at_), stride * plan_.lanes.operands[k].size()};
}

// How much to prefetch of each batch element of a slice.
int64_t Reducer::run_bytes(const Slices& slices) const {
  const int size = size_of(plan_.dtype());
  return slices.first.step == size ? std::min(block_.columns * size, kLookahead) : 1;
}

[[gnu::always_inline]] inline void Reducer::prefetch_slice(const Slices& slices,
                                                           int64_t slice) const {
  const View2d batch = slices[slice];
  const int64_t bytes = run_bytes(slices);
  for (int64_t i = 0; i < block_.rows; ++i) prefetch_run(batch.row(i), bytes);
}

void Reducer::reduce_groups(Range members, int64_t longest) {
  for (Range group{0, members.begin}; group.end < members.end;) {
    if (const int64_t taken = reduce_short_groups({group.end, members.end}); taken > 0) {
      group.end += taken;
      continue;
    }
    group = group_from(plan_.members, group.end, members.end);
    prefetch_slice(table_,
                   plan_.members[std::min(group.end + kMembersAhead, members.end - 1)].group);
    if (group.size() <= longest) reduce(group, {});
  }
}

// Takes the leading groups while they are short, and returns how many members they have.
int64_t Reducer::reduce_short_groups(Range members) {
  if (short_groups_ == nullptr) return 0;
  load_members({members.begin, std::min(members.begin + 2 * kPiece, members.end)});
  int64_t end =
      std::min(loaded_.end < reach_.end ? loaded_.end - kTermsAhead : reach_.end, members.end);
  while (end > members.begin && end < members.end &&
         plan_.members[end].group == plan_.members[end - 1].group) {
    --end;
  }
  const int64_t first = members.begin - loaded_.begin;
  const bool scales = plan_.weights || plan_.alpha;
  if (scales && !has_factors_) load_factors();
  return short_groups_({.members = {plan_.members + members.begin, plan_.members + end},
                        .rows = &rows_[first],
                        .factors = scales ? &factors_[first * wide_size_] : nullptr,
                        .block = block_,
                        .values = values_,
                        .table = table_,
                        .options = plan_.options,
                        .ahead = fetches_ ? members_ahead_ : 0});
}

void Reducer::reduce_partials(Range group, const Partials& partials, Range terms) {
  for (int64_t term = terms.begin; term < terms.end; ++term) {
    fold_piece(total_in(partials, term), group, partials.level - 1, term, {});
  }
}

void Reducer::reduce(Range group, const Partials& partials) {
  if (plan_.options.reduce == Reduce::Set) return set(group);
  int level = 0;
  while (terms_at(level, group) >= 2 * kPiece) ++level;
  Buffer buffer;
  fold_terms(buffer.total(), group, level, {0, terms_at(level, group)}, partials);

  const int64_t number = plan_.members[group.begin].group;
  if (plan_.has_winners()) write_winners(buffer.total(), number);
  int64_t count = group.size();
  folds_.settle({block_, table_[number], dense_view(&buffer.numbers, wide_size_, block_.columns),
                 broadcast_view(&count)},
                plan_.options);
}

Reducer::Total Reducer::total_in(const Partials& partials, int64_t term) const {
  std::byte* const numbers = partials.data + term * partials.pitch;
  return {numbers, reinterpret_cast<u32*>(numbers + block_.area() * wide_size_)};
}

void Reducer::fold_piece(Total total, Range group, int level, int64_t piece,
                         const Partials& partials) {
  const bool is_last = piece + 1 == terms_at(level + 1, group);
  const int64_t end = is_last ? terms_at(level, group) : (piece + 1) * kPiece;
  fold_terms(total, group, level, {piece * kPiece, end}, partials);
}

void Reducer::fold_terms(Total total, Range group, int level, Range terms,
                         const Partials& partials) {
  if (level == 0) return fold_members(total, {group.begin + terms.begin, group.begin + terms.end});
  Buffer buffer;
  for (int64_t term = terms.begin; term < terms.end; ++term) {
    if (level != partials.level) fold_piece(buffer.total(), group, level - 1, term, partials);
    merge(total, level == partials.level ? total_in(partials, term) : buffer.total(),
          term > terms.begin);
  }
}

void Reducer::fold_members(Total total, Range members) {
  load_members(members);
  const int64_t first = members.begin - loaded_.begin;
  Terms terms{.shape = {block_.columns, members.size()},
              .values = {values_.first.data, values_.first.step, values_.spacing},
              .rows = &rows_[first],
              .conjugate = plan_.conjugate,
              .batch = block_.rows,
              .batch_pitch = values_.first.pitch};
  if (plan_.weights || plan_.alpha) {
    if (!has_factors_) load_factors();
    terms.factors = &factors_[first * wide_size_];
  }
  if (plan_.has_winners()) {
    terms.positions = &positions_[first];
    std::fill_n(total.winners, block_.area(), positions_[first]);
  }
  folds_.fold(total.numbers, total.winners, terms);
}

void Reducer::merge(Total total, Total later, bool accumulates) const {
  constexpr u32 kLater = kNoWinner - 1;
  const int64_t lanes = block_.area();
  Terms terms{{lanes}, dense_view(later.numbers, wide_size_, lanes), nullptr, accumulates};
  if (!plan_.has_winners()) return fold_wide_(total.numbers, nullptr, terms);

  terms.positions = &kLater;
  if (!accumulates) std::fill_n(total.winners, lanes, kLater);
  fold_wide_(total.numbers, total.winners, terms);
  for (int64_t c = 0; c < lanes; ++c) {
    total.winners[c] = total.winners[c] == kLater ? later.winners[c] : total.winners[c];
  }
}

void Reducer::set(Range group) {
  // Only the last member counts, but a bad row is an error anywhere.
  for (int64_t i = plan_.rows ? group.begin : group.end - 1; i < group.end; ++i)
    load_members({i, i + 1});
  const int64_t* const row = &rows_[group.end - 1 - loaded_.begin];
  prefetch_slice(values_, row[members_ahead_]);

  const Member last = plan_.members[group.end - 1];
  move_(table_[last.group], values_[*row], block_);
  if (!plan_.has_winners()) return;
  const i64 position = last.position;
  move_2d(winners_[last.group], broadcast_view(&position), block_, sizeof(position));
}

void Reducer::write_winners(Total total, int64_t number) const {
  Buffer old;
  if (plan_.options.include_self) {
    const View2d table = table_[number];
    folds_.fold(&old.numbers, nullptr,
                {.shape = {block_.columns},
                 .values = table,
                 .batch = block_.rows,
                 .batch_pitch = table.pitch});
    std::fill_n(old.winners.begin(), block_.area(), kNoWinner);
    merge(old.total(), total, true);
    total = old.total();
  }
  const View2d winners = winners_[number];
  const u32* next = total.winners;
  for (int64_t b = 0; b < block_.rows; ++b) {
    for (int64_t c = 0; c < block_.columns; ++c, ++next) {
      if (*next != kNoWinner) winners.at<i64>(c, b) = *next;
    }
  }
}

// Makes `loaded_` cover `members`, and the later ones that they prefetch.
void Reducer::load_members(Range members) {
  const int64_t needed = std::min(members.end + kTermsAhead, reach_.end);
  if (members.begin >= loaded_.begin && needed <= loaded_.end) return;
  loaded_ = {members.begin, std::min(members.begin + kBlock, reach_.end)};
  const int64_t count = loaded_.size();
  const std::span loaded(plan_.members + loaded_.begin, count);
  for (int64_t i = 0; i < count; ++i) rows_[i] = positions_[i] = loaded[i].position;

  if (plan_.rows) {
    gather_list(rows_.data(), DType::Int64, plan_.rows, loaded);
    const TableAxis& source = plan_.source;
    for (int64_t i = 0; i < count; ++i) {
      if (rows_[i] >= 0 && rows_[i] < source.bound) continue;
      throw IndexError(source.op, source.dim, rows_[i], positions_[i], source.bound);
    }
  }
  std::fill_n(&rows_[count], kTermsAhead, rows_[count - 1]);
  has_factors_ = false;
}

void Reducer::load_factors() {
  const int64_t count = loaded_.size();
  if (plan_.weights) {
    const auto offset = static_cast<int64_t>(plan_.lanes.operands[kIndex].address_at(at_[kIndex]));
    const EntryList own{{plan_.weights.data.at(offset), plan_.dtype()}, plan_.weights.stride};
    gather_list(&factors_, wide_dtype(plan_.dtype()), own,
                {plan_.members + loaded_.begin, plan_.members + loaded_.end});
  } else {
    move_2d(dense_view(&factors_, wide_size_, count), broadcast_view(&*plan_.alpha), {count},
            wide_size_);
  }
  has_factors_ = true;
}

}  // namespace strew::cpu
