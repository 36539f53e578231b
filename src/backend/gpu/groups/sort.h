// How a GPU sorts entries into groups, in bounded scratch.
#pragma once

#include <functional>

#include "backend/gpu/index/arguments.h"
#include "backend/gpu/kernels/groups.h"
#include "plan/group.h"

namespace strew::gpu {

/// Each lane's entries are sorted into a list of its own, lane after lane. No lanes share their
/// index, and a lane's number fits in 32 bits along with its group.
struct SortPlan : IndexPlan {
  Window window;
  /// Whether members get their entry's value, of 4 bytes at most, in place of its position.
  bool carries = false;
  Member* members = nullptr;
  /// If not null, it receives the group of each entry of the one lane, as in `GroupPlan`.
  i32* labels = nullptr;

  /// Over the index, with the counter `kLane` and, unless values are carried, `kEntry`.
  Walk entry_walk(bool lane_after_lane) const;
  /// The bytes of each value that members carry, or 0.
  int carried_bytes() const { return carries ? lanes.operands[kValues].size() : 0; }
  /// The bits of a key, if that many lanes are sorted together.
  int key_bits(int64_t together) const;
  kernels::KeyArgs key_args(const Queue& queue) const;
};

/// So that the lanes that share an index are consecutive steps.
Walk sharing_axes_first(Walk lanes);

/// How much of a scatter is sorted at once: `lists` lanes' own indices, and `entries` of each.
struct SortBatch {
  explicit SortBatch(const ScatterPlan& plan);

  int64_t entries;
  int64_t lists;
  int64_t member_bytes;
};

/// With more than `kChunk` entries in a lane, the plan must not be staged.
void for_each_batch(const ScatterPlan& plan, Window window, Member* members,
                    const std::function<void(const SortPlan&, const ReductionPlan&)>& visit);

/// For a plan that holds offsets, which need no sort.
void group_offsets(const GroupPlan& plan, Queue& queue);

}  // namespace strew::gpu
