#include "core/arithmetic.h"
#include "cuda/families.h"
#include "cuda/group.h"
#include "cuda/index_args.h"
#include "cuda/steps.h"

namespace strew::cuda {
namespace {

using kernels::Feed;

// Spans shrink only while all threads can still run at once. A short span in a long group mostly
// has nothing to do, and must not keep a thread with work waiting.
constexpr int64_t kResidentThreads = 1024;
constexpr int64_t kShortestSpan = 4;

int64_t terms_above(int64_t count) { return count >= 2 * kPiece ? count / kPiece : 0; }

// The scratch for the levels above the first: their members, and their totals for a slab of lanes.
struct Levels {
  Levels(const ScatterPlan& plan, int64_t lists, int64_t entries, bool has_winners)
      : total_bytes(total_size(plan) * (has_winners ? 2 : 1)) {
    // The least lets a slab do enough work to hide its launches. The most leaves room for staging.
    constexpr int64_t kLeast = 16 << 20;
    constexpr int64_t kMost = 320 << 20;
    constexpr int64_t kBytesPerEntry = 20;
    for (int64_t count = entries; count > 0; terms += count) count = terms_above(count);
    const int64_t room =
        std::max(std::clamp(lists * entries * kBytesPerEntry, kLeast, kMost), terms * total_bytes);
    const int64_t fit = room / (std::max<int64_t>(terms, 1) * total_bytes);
    lanes = plan.lanes.count() <= fit ? plan.lanes.count() : floor_pow2(fit);
    member_bytes = round_up(lists * terms * sizeof(Member), kWidestWord);
    bytes = member_bytes + (plan.lanes.count() <= fit ? lanes * terms * total_bytes : room);
  }

  int total_bytes;
  int64_t terms = 0;
  int64_t lanes;
  int64_t member_bytes;
  int64_t bytes;
};

kernels::ReduceArgs reduce_args(const ReductionPlan& plan, const Queue& queue) {
  return {
      .level = {},
      .next = {const_cast<Member*>(plan.members), nullptr, static_cast<u32>(plan.entries.extent)},
      .span = 0,
      .group_mask = plan.group_mask,
      .groups = static_cast<u32>(plan.table.bound),
      .table_pitch = plan.table.stride * size_of(plan.dtype()),
      .row_pitch = plan.entries.stride[kValues] * plan.lanes.operands[kValues].size(),
      .values = value_args(plan),
      .include_self = plan.options.include_self,
      .mean = plan.options.reduce == Reduce::Mean,
      .source = table_args(plan.source, queue),
      .rows = plan.rows.at(0),
      .rows_stride = plan.rows.stride,
      .rows_are_long = plan.rows.data.dtype == DType::Int64,
      .weights = plan.weights.at(0),
      .weights_stride = plan.weights.stride,
      .winner_stride = plan.winner_stride,
      .winner_column_stride = 0};
}

// Eight totals and their winners already take a good part of a thread's registers.
int pack_width(const ReductionPlan& plan, Walk slab) {
  constexpr int kWidest = 8;
  slab.axes[0].stride[kWinners] = 0;
  if (plan.constant) {
    slab.operands[kValues] = slab.operands[kTable];
    slab.axes[0].stride[kValues] = 1;
  }
  return std::min(kWidest, slab.widest_vector({kValues, kTable},
                                              plan.table.stride | plan.entries.stride[kValues]));
}

}  // namespace

int64_t reduction_bytes(const ScatterPlan& plan, int64_t lists, int64_t entries, bool has_winners) {
  return Levels(plan, lists, entries, has_winners).bytes;
}

void reduce_members(const ReductionPlan& plan, Feed first_feed, std::byte* scratch, Queue& queue) {
  const int64_t lists = plan.index_lanes();
  const Levels levels(plan, lists, plan.entries.extent, plan.has_winners());
  if (levels.terms > 0) queue.set_bytes(scratch, 0xff, levels.member_bytes);

  for_each_piece(plan.lanes, levels.lanes, [&](Walk slab) {
    kernels::ReduceArgs args = reduce_args(plan, queue);
    args.winner_column_stride = slab.axes[0].stride[kWinners];
    const int64_t slab_bytes = slab.count() * levels.total_bytes;
    const int width = pack_width(plan, slab);
    slab.vectorise(width);
    slab.merge();
    const Steps steps(slab);

    Feed feed = first_feed;
    for (int64_t used = 0; args.next.count > 0; used += args.next.count) {
      args.level = args.next;
      args.next = {reinterpret_cast<Member*>(scratch) + lists * used,
                   scratch + levels.member_bytes + used * slab_bytes,
                   static_cast<u32>(terms_above(args.level.count))};
      const int64_t share =
          steps.count() * args.level.count / (queue.limits().multiprocessors * kResidentThreads);
      args.span = std::clamp<int64_t>(share + 1, kShortestSpan, kPiece);
      const DType values = element_type(plan, feed == Feed::Pieces ? kTable : kValues);
      queue.launch(
          {"reduce_pieces",
           {plan.options.reduce, element_type(plan, kTable), values, width, static_cast<int>(feed),
            plan.has_winners(), steps.type()}},
          {ceil_div(steps.count() * ceil_div(args.level.count, args.span), kernels::kThreads)},
          &args, steps.encoded());
      feed = Feed::Pieces;
    }
  });
}

void reduce(const ReductionPlan& plan, Queue& queue) {
  const Scratch scratch =
      queue.scratch(reduction_bytes(plan, 1, plan.entries.extent, plan.has_winners()));
  const Feed feed = plan.rows || plan.weights ? Feed::PickedRows : Feed::Rows;
  reduce_members(plan, feed, scratch.data(), queue);
}

}  // namespace strew::cuda
