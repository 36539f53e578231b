#include "backend/gpu/groups/reduce.h"

#include "backend/gpu/families.h"
#include "backend/gpu/variants.h"

namespace strew::gpu {
namespace {

using kernels::TermSource;

// The members of the level above one of `count`.
int64_t terms_above(int64_t count) { return count >= 2 * kPiece ? count / kPiece : 0; }

// A thread takes the pieces that start among this many of a level's members. Spans shrink only
// while all threads can still run at once. A short span in a long group mostly has nothing to do,
// and must not keep a thread with work waiting.
int64_t span_for(int64_t packs, int64_t members, int multiprocessors) {
  constexpr int64_t kResidentThreads = 1024;
  constexpr int64_t kShortestSpan = 4;
  const int64_t share = packs * members / (multiprocessors * kResidentThreads);
  return std::clamp<int64_t>(share + 1, kShortestSpan, kPiece);
}

kernels::ReducePieces kernel_for(const ReductionPlan& plan, TermSource source, int width,
                                 const Limits& limits) {
  const bool is_first = source != TermSource::Pieces;
  const DType values = element_type(plan, is_first ? kValues : kTable);
  // More threads hide the latency better than more loads in each, which cost registers.
  const int term_bytes = width * (is_first ? size_of(values) : total_size(plan));
  return {.reduce = plan.options.reduce,
          .table_type = element_type(plan, kTable),
          .value_type = values,
          .count = width,
          .source = source,
          .ranked = plan.has_winners(),
          .rows_type = is_first && plan.rows ? plan.rows.data.dtype : DType::Bits8,
          .weighs = is_first && plan.weights,
          .scales = is_first && plan.alpha,
          .unroll = term_bytes > kWidestWord ? 2 : limits.unroll_for(term_bytes),
          .variant = variant_for(plan, limits)};
}

void reduce_slab(const ReductionPlan& plan, TermSource first_source, const Levels& levels,
                 Walk lanes, std::byte* scratch, Queue& queue) {
  kernels::ReduceArgs args{
      .pieces = {},
      .values = value_args(plan),
      .table_pitch = plan.table.stride * size_of(plan.dtype()),
      .row_pitch = plan.entries.stride[kValues] * plan.lanes.operands[kValues].size(),
      .rows = row_list(plan.rows, plan.source, queue),
      .weights = plan.weights.at(0),
      .weights_stride = plan.weights.stride,
      .winner_stride = plan.winner_stride,
      .winner_column_stride = lanes.axes[0].stride[kWinners]};
  Walk columns = lanes;
  columns.axes[0].stride[kWinners] = 0;
  const int width = std::min(pack_width(plan, columns), widest_pack(queue.limits()));
  lanes.vectorise(width);
  lanes.merge();
  const auto launch = [&](const kernels::PieceArgs& pieces, const Grid& grid) {
    args.pieces = pieces;
    args.pieces.group_mask = plan.group_mask;
    const TermSource source = pieces.level.totals == nullptr ? first_source : TermSource::Pieces;
    queue.launch({kernel_for(plan, source, width, queue.limits()),
                  grid,
                  args,
                  {.walk = lanes, .hides_rank = true}});
  };
  levels.for_each(plan.members, plan.table.bound, lanes.count(), width, scratch, queue.limits(),
                  std::cref(launch));
}

}  // namespace

int pack_width(const ScatterPlan& plan, Walk lanes) {
  if (plan.constant) {
    lanes.operands[kValues] = lanes.operands[kTable];
    lanes.axes[0].stride[kValues] = 1;
  }
  return std::min(
      kWidestTotals,
      lanes.widest_vector({kValues, kTable}, plan.table.stride | plan.entries.stride[kValues]));
}

Levels::Levels(const ScatterPlan& plan, int64_t lists, int64_t entries, bool has_winners)
    : Levels(total_size(plan) * (has_winners ? 2 : 1), plan.lanes.count(), lists, entries) {}

Levels::Levels(int bytes_per_total, int64_t all_lanes, int64_t lists, int64_t entries)
    : total_bytes(bytes_per_total), lists_(lists), entries_(entries) {
  // The least lets a slab do enough work to hide its launches. The most leaves room for staging.
  constexpr int64_t kLeast = 16 << 20;
  constexpr int64_t kMost = 320 << 20;
  constexpr int64_t kBytesPerEntry = 20;
  int64_t terms = 0;
  for (int64_t count = entries; count > 0; terms += count) count = terms_above(count);
  const int64_t room =
      std::max(std::clamp(lists * entries * kBytesPerEntry, kLeast, kMost), terms * total_bytes);
  const int64_t fit = room / (std::max<int64_t>(terms, 1) * total_bytes);
  lanes = all_lanes <= fit ? all_lanes : floor_pow2(fit);
  member_bytes = round_up(lists * terms * sizeof(Member), kWidestWord);
  bytes = member_bytes + (all_lanes <= fit ? lanes * terms * total_bytes : room);
}

void Levels::clear(std::byte* scratch, Queue& queue) const {
  fill_bytes(scratch, UINT8_MAX, member_bytes, queue);
}

void Levels::for_each(
    const Member* members, int64_t groups, int64_t packs, int width, std::byte* scratch,
    const Limits& limits,
    const std::function<void(const kernels::PieceArgs&, const Grid&)>& launch) const {
  kernels::Level level{const_cast<Member*>(members), nullptr, static_cast<u32>(entries_)};
  for (int64_t used = 0; level.count > 0; used += level.count) {
    const kernels::Level next{reinterpret_cast<Member*>(scratch) + lists_ * used,
                              scratch + member_bytes + used * packs * width * total_bytes,
                              static_cast<u32>(terms_above(level.count))};
    const int64_t span = span_for(packs, level.count, limits.multiprocessors);
    launch({level, next, static_cast<u32>(span), UINT32_MAX, static_cast<u32>(groups)},
           {.blocks = ceil_div(packs * ceil_div(level.count, span), kernels::kThreads),
            .depth = span});
    level = next;
  }
}

void reduce_members(const ReductionPlan& plan, TermSource source, std::byte* scratch,
                    Queue& queue) {
  const Levels levels(plan);
  levels.clear(scratch, queue);
  for_each_piece(plan.lanes, levels.lanes, [&](const Walk& lanes) {
    reduce_slab(plan, source, levels, lanes, scratch, queue);
  });
}

void reduce(const ReductionPlan& plan, Queue& queue) {
  const Scratch scratch = queue.scratch(Levels(plan).bytes);
  const TermSource source = plan.rows || plan.weights ? TermSource::PickedRows : TermSource::Rows;
  reduce_members(plan, source, scratch.data(), queue);
}

}  // namespace strew::gpu
