// How a GPU sorts entries into groups and reduces by them, in bounded scratch.
#pragma once

#include <functional>

#include "plan/group.h"

namespace strew::gpu {

/// The bits of a sorted member's `group` that tell the `groups` apart, and the one to skip.
int group_bits(int64_t groups);

/// Each lane's entries are sorted into a list of its own, lane after lane. No lanes share their
/// index, and a lane's number fits in 32 bits along with the `group_bits` of the window.
struct SortPlan : IndexPlan {
  Window window;
  /// Whether members get their entry's value, of 4 bytes at most, in place of its position.
  bool carries = false;
  Member* members = nullptr;
  /// If not null, it receives the group of each entry of the one lane, as in `GroupPlan`.
  i32* labels = nullptr;

  /// Over the index, with the counter `kLane` and, unless values are carried, `kEntry`.
  Walk entry_walk(bool lane_after_lane) const;
};

SortPlan plan_sort(const GroupPlan& plan);

/// How much of a scatter is sorted at once: `lists` lanes' own indices, and `entries` of each.
struct Batch {
  explicit Batch(const ScatterPlan& plan);

  int64_t entries;
  int64_t lists;
  int64_t member_bytes;
};

/// With more than `kChunk` entries in a lane, the plan must not be staged.
void for_each_batch(const ScatterPlan& plan, Window window, Member* members,
                    const std::function<void(const SortPlan&, const ReductionPlan&, Feed)>& visit);

/// The terms of one level of a reduction: `count` members for each list and, above the first level,
/// as many totals for each lane.
struct Level {
  const Member* members;
  std::byte* totals;
  int64_t count;
};

/// The scratch for a reduction's levels above the first: their members, and then their totals for a
/// slab of `lanes`. It suffices for up to that many lists and entries in a list.
struct Levels {
  Levels(int bytes_per_total, int64_t all_lanes, int64_t lists, int64_t entries);
  Levels(const ScatterPlan& plan, int64_t lists, int64_t entries, bool has_winners = false);
  explicit Levels(const ReductionPlan& plan)
      : Levels(plan, plan.lists(), plan.entries.extent, plan.has_winners()) {}

  /// Calls `visit(level, next)` on each level from the sorted members up, for a slab of `width`
  /// lanes. Before the first slab, the first `member_bytes` of scratch must be set to all ones.
  void for_each(const Member* members, int64_t width, std::byte* scratch,
                const std::function<void(const Level&, const Level&)>& visit) const;

  int total_bytes;
  int64_t lanes;
  int64_t member_bytes;
  int64_t bytes;

 private:
  int64_t lists_;
  int64_t entries_;
};

/// Some of a plan's lanes, in packs that one thread reduces.
struct ReductionSlab {
  /// Packs are no wider than `widest`.
  ReductionSlab(const ReductionPlan& plan, const Walk& lanes, int widest);

  int width;
  /// From one lane of a pack to the next.
  int64_t winner_stride;
  Walk packs;
};

/// A thread takes the pieces that start among this many of a level's members.
int64_t span_for(int64_t packs, int64_t members, int multiprocessors);

/// The type in which a kernel takes operand `k`: a plain word, if the plan only moves them.
DType element_type(const ScatterPlan& plan, int k);

/// The bytes of one element's running total.
int total_size(const ScatterPlan& plan);

}  // namespace strew::gpu
