#include "core/arithmetic.h"
#include "cuda/group.h"
#include "cuda/strategies.h"

namespace strew::cuda {
namespace {

using kernels::Feed;

constexpr int64_t kMostGroups = INT32_MAX;

// How much is sorted at once: `lists` lanes' own indices, and `entries` of each.
struct Batch {
  explicit Batch(const ScatterPlan& plan)
      : entries(std::min(plan.entries.extent, kChunk)),
        lists(std::min({plan.index_lanes(), kChunk / entries,
                        int64_t{1} << (32 - group_bits(std::min(plan.table.bound, kMostGroups)))})),
        member_bytes(round_up(lists * entries * sizeof(Member), kWidestWord)) {}

  int64_t entries;
  int64_t lists;
  int64_t member_bytes;
};

// So that a piece of the walk holds all the lanes that share an index.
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

void sort_and_reduce(const ScatterPlan& part, Window window, Member* members, std::byte* scratch,
                     Queue& queue) {
  IndexPlan lists = part;
  lists.lanes.drop_repeats(kIndex);
  // A lone value would cost a whole sector to fetch from its position.
  const bool carries = !part.constant && lists.lanes.count() == part.lanes.count() &&
                       part.lanes.operands[kValues].size() <= 4;
  sort_entries(lists, {.window = window, .carries = carries}, members, scratch, queue);

  ReductionPlan reduction{part, members, UINT32_MAX >> (32 - group_bits(window.size))};
  reduction.table.bound = window.size;
  Walk& lanes = reduction.lanes;
  lanes.operands[kIndex] = lanes.operands[kWinners] = {};
  lanes.pack(kIndex, kIndex);
  for (Axis& axis : lanes.axes) axis.stride[kWinners] = 0;
  lanes.simplify();
  const Feed feed = part.constant ? Feed::Constant : (carries ? Feed::Carried : Feed::Rows);
  reduce_members(reduction, feed, scratch, queue);
}

}  // namespace

int64_t sorted_bytes(const ScatterPlan& plan) {
  const Batch batch(plan);
  return batch.member_bytes + std::max(sort_bytes(batch.lists, batch.entries),
                                       reduction_bytes(plan, batch.lists, batch.entries));
}

void scatter_sorted(const ScatterPlan& plan, Window window, std::byte* scratch, Queue& queue) {
  const Batch batch(plan);
  const int64_t sharing = plan.lanes.count() / plan.index_lanes();
  ScatterPlan part = plan;
  for_each_piece(sharing_axes_first(plan.lanes), sharing * batch.lists, [&](const Walk& lanes) {
    for (int64_t group = 0; group < window.size; group += kMostGroups) {
      for (int64_t entry = 0; entry < plan.entries.extent; entry += kChunk) {
        part.lanes = lanes;
        part.lanes.advance(advanced({0, 0, group * plan.table.stride}, plan.entries, entry));
        part.entries.extent = std::min(kChunk, plan.entries.extent - entry);
        sort_and_reduce(part,
                        {window.start + group, std::min<int64_t>(kMostGroups, window.size - group)},
                        reinterpret_cast<Member*>(scratch), scratch + batch.member_bytes, queue);
      }
    }
  });
}

}  // namespace strew::cuda
