// Sorting entries into groups, and reducing by them, in scratch that the caller holds.
#pragma once

#include "cuda/kernels/group_arguments.h"
#include "cuda/queue.h"

namespace strew::cuda {

/// The bits of a sorted member's `group` that tell the `groups` apart, and the one to skip.
int group_bits(int64_t groups);

struct SortOptions {
  kernels::Window window;
  std::optional<int64_t> padding = std::nullopt;
  /// Whether members get their entry's value, of 4 bytes at most, in place of its position.
  bool carries = false;
};

/// Sorts each lane's entries into a list of its own, lane after lane. No lanes share their index,
/// and a lane's number fits in 32 bits along with the `group_bits` of the window.
void sort_entries(const IndexPlan& plan, const SortOptions& options, Member* members,
                  std::byte* scratch, Queue& queue);
int64_t sort_bytes(int64_t lists, int64_t entries);

void reduce_members(const ReductionPlan& plan, kernels::Feed feed, std::byte* scratch,
                    Queue& queue);
/// For the reduction and dtype of `plan`, in up to that many lanes, lists and entries in a list.
int64_t reduction_bytes(const ScatterPlan& plan, int64_t lists, int64_t entries,
                        bool has_winners = false);

}  // namespace strew::cuda
