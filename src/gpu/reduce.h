// A reduction of sorted members on any GPU, in terms of the launches in its backend's strategies.h.
#pragma once

#include "gpu/sorting.h"
#include "plan/backend.h"
#include "plan/copy.h"

namespace strew::gpu {

/// Readies the scratch of `levels` for the first slab.
template <typename Queue>
void clear_members(const Levels& levels, std::byte* scratch, Queue& queue) {
  if (levels.member_bytes == 0) return;
  const View members(scratch, DType::Int8, Layout({levels.member_bytes}));
  fill(plan_fill(members, Value::of(int8_t{-1})), queue);
}

/// Its scratch is that of `Levels`.
template <typename Queue>
void reduce_members(const ReductionPlan& plan, Feed first_feed, std::byte* scratch, Queue& queue) {
  const Levels levels(plan);
  clear_members(levels, scratch, queue);
  for_each_piece(plan.lanes, levels.lanes, [&](const Walk& lanes) {
    const ReductionSlab slab(plan, lanes, widest_pack(queue.limits()));
    const auto run = [&](const Level& level, const Level& next) {
      const Feed feed = level.totals == nullptr ? first_feed : Feed::Pieces;
      reduce_pieces(plan, slab, feed, level, next, queue);
    };
    levels.for_each(plan.members, lanes.count(), scratch, std::cref(run));
  });
}

template <typename Queue>
void reduce(const ReductionPlan& plan, Queue& queue) {
  const Scratch scratch = queue.scratch(Levels(plan).bytes);
  const Feed feed = plan.rows || plan.weights ? Feed::PickedRows : Feed::Rows;
  reduce_members(plan, feed, scratch.data(), queue);
}

}  // namespace strew::gpu
