#include "backend/gpu/groups/sort.h"

#include "backend/gpu/families.h"

namespace strew::gpu {
namespace {

using kernels::kEntry;
using kernels::kLane;

// The bits of a sorted member's `group` that tell the `groups` apart, and the one to skip.
int group_bits(int64_t groups) { return floor_log2(std::max<int64_t>(groups, 1)) + 1; }

SortPlan sort_of(const ScatterPlan& part, Window window, Member* members) {
  SortPlan sort{part, window};
  sort.lanes.drop_repeats(kIndex);
  // A lone value would cost a whole sector to fetch from its position.
  sort.carries = !part.constant && sort.lanes.count() == part.lanes.count() &&
                 part.lanes.operands[kValues].size() <= 4;
  sort.members = members;
  return sort;
}

ReductionPlan reduction_of(const ScatterPlan& part, const SortPlan& sort) {
  ReductionPlan reduction{part, sort.members, UINT32_MAX >> (32 - group_bits(sort.window.size))};
  reduction.table.bound = sort.window.size;
  Walk& lanes = reduction.lanes;
  lanes.operands[kIndex] = lanes.operands[kWinners] = {};
  lanes.pack(kIndex, kIndex);
  for (Axis& axis : lanes.axes) axis.stride[kWinners] = 0;
  lanes.simplify();
  return reduction;
}

void group_index(const GroupPlan& plan, Queue& queue) {
  SortPlan sort{{plan.list, plan.list.axes[0], plan.table}, {0, plan.table.bound}};
  sort.lanes.axes[0] = kUnitAxis;
  sort.members = plan.members;
  sort.labels = static_cast<i32*>(plan.labels.at());
  const Scratch scratch =
      queue.scratch(queue.strategies().sort_bytes(1, plan.count, queue.limits()));
  queue.strategies().sort(sort, scratch.data(), queue);
}

}  // namespace

Walk sharing_axes_first(Walk lanes) {
  const auto axes = lanes.axes;
  lanes.axes.truncate(0);
  for (const bool shares : {true, false}) {
    for (const Axis& axis : axes) {
      if ((axis.stride[kIndex] == 0) == shares) lanes.axes.push_back(axis);
    }
  }
  return lanes;
}

Walk SortPlan::entry_walk(bool lane_after_lane) const {
  Walk walk = lanes;
  walk.operands[kLane] = {};
  walk.pack(kLane, kIndex);
  Axis along = entries;
  if (!carries) {
    walk.operands[kEntry] = {};
    for (Axis& axis : walk.axes) axis.stride[kEntry] = 0;
    along.stride[kEntry] = 1;
  }
  walk.axes.insert(lane_after_lane ? 0 : walk.place_of(along), along);
  walk.merge();
  return walk;
}

int SortPlan::key_bits(int64_t together) const {
  return group_bits(window.size) + floor_log2(ceil_pow2(together));
}

kernels::KeyArgs SortPlan::key_args(const Queue& queue) const {
  return {table_args(table, window, queue), labels, group_bits(window.size)};
}

SortBatch::SortBatch(const ScatterPlan& plan)
    : entries(std::min(plan.entries.extent, kChunk)),
      lists(std::min({plan.index_lanes(), kChunk / entries,
                      int64_t{1} << (32 - group_bits(std::min(plan.table.bound, kMostGroups)))})),
      member_bytes(round_up(lists * entries * sizeof(Member), kWidestWord)) {}

void for_each_batch(const ScatterPlan& plan, Window window, Member* members,
                    const std::function<void(const SortPlan&, const ReductionPlan&)>& visit) {
  const int64_t most_lanes = plan.lanes.count() / plan.index_lanes() * SortBatch(plan).lists;
  ScatterPlan part = plan;
  for_each_piece(sharing_axes_first(plan.lanes), most_lanes, [&](const Walk& lanes) {
    for (int64_t group = 0; group < window.size; group += kMostGroups) {
      for (int64_t entry = 0; entry < plan.entries.extent; entry += kChunk) {
        part.lanes = lanes;
        part.lanes.advance(advanced({0, 0, group * plan.table.stride}, plan.entries, entry));
        part.entries.extent = std::min(kChunk, plan.entries.extent - entry);
        const int64_t groups = std::min<int64_t>(kMostGroups, window.size - group);
        const SortPlan sort = sort_of(part, {window.start + group, groups}, members);
        visit(sort, reduction_of(part, sort));
      }
    }
  });
}

void group(const GroupPlan& plan, Queue& queue) {
  plan.holds_offsets ? group_offsets(plan, queue) : group_index(plan, queue);
}

}  // namespace strew::gpu
