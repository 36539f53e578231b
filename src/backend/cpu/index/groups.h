// Sorting, reducing and scheduling groups. A group goes to one task, unless it is so long that the
// other tasks would wait for it. Then they all share it.
#pragma once

#include <span>

#include "backend/cpu/runtime/bands.h"
#include "core/arithmetic.h"
#include "plan/group.h"

namespace strew::cpu {

inline Member member(int64_t group, int64_t position) {
  return {static_cast<u32>(group), static_cast<u32>(position)};
}

/// For a plan that holds offsets, which need no sort.
void group_offsets(const GroupPlan& plan, const Stream& stream);

/// Sorts members by group, stably. No group is above `last_group`.
void sort_members(std::span<Member> members, uint32_t last_group, std::byte* scratch,
                  const Stream& stream);
int64_t sort_bytes(int64_t count);

/// `scratch` has `reduction_bytes`, or may be empty if the stream has no threads.
void reduce_members(const ReductionPlan& plan, std::byte* scratch, const Stream& stream);
int64_t reduction_bytes(const ReductionPlan& plan);

/// What one member's slice of so many lanes costs to reduce, in the bytes of `task_count`.
inline double cost_of_lanes(const ReductionPlan& plan, int64_t lanes) {
  const Axis& row = plan.lanes.axes[0];
  const bool is_dense = std::abs(row.stride[kValues]) <= 1 && row.stride[kTable] == 1;
  return static_cast<double>(lanes) * (is_dense ? size_of(plan.dtype()) : kEntryCost);
}

/// The members that have a group. The ones to skip follow them.
inline std::span<const Member> kept_members(std::span<const Member> all, int64_t groups) {
  const auto is_kept = [&](Member member) { return member.group < groups; };
  return all.first(std::ranges::partition_point(all, is_kept) - all.begin());
}

/// The members of the group that starts at `begin`, among those before `end`.
inline Range group_from(const Member* members, int64_t begin, int64_t end) {
  Range group{begin, begin + 1};
  while (group.end < end && members[group.end].group == members[begin].group) ++group.end;
  return group;
}

/// Some blocks of some whole groups. A task skips the groups of more than `longest` members.
struct GroupJob {
  Range members;
  Range blocks;
  int64_t longest;
};

/// Calls `run_shared(group)` on each group that is too long for one task, and then `run_owned(job)`
/// in parallel. `cost` is per member and block. No group of `shortest` members or fewer is shared.
template <typename RunShared, typename RunOwned>
void schedule_groups(std::span<const Member> members, int64_t blocks, double cost, int64_t shortest,
                     const Stream& stream, const RunShared& run_shared, const RunOwned& run_owned) {
  // Enough for the tasks to finish together, though groups differ in size.
  constexpr int64_t kJobsPerTask = 8;
  const auto group_of = [&](int64_t member) {
    const auto [first, end] =
        std::equal_range(members.begin(), members.end(), members[member],
                         [](const Member& a, const Member& b) { return a.group < b.group; });
    return Range{first - members.begin(), end - members.begin()};
  };
  const int64_t count = std::ssize(members);
  const int tasks = task_count(stream, count * blocks, cost * count * blocks);
  const int64_t longest =
      tasks > 1 ? std::max(count * blocks / (kJobsPerTask / 2 * tasks), shortest) : count;
  for (int64_t i = 0; longest < count && i < count; i += longest) {
    const Range group = group_of(i);
    if (group.size() > longest && group.begin > i - longest) run_shared(group);
  }

  const auto boundary_at = [&](int64_t member) {
    return member == 0 || member == count ? member : group_of(member).begin;
  };
  const int64_t jobs = tasks == 1 ? 1 : kJobsPerTask * tasks;
  const int64_t strips = std::min(blocks, jobs);
  const int64_t parts = ceil_div(jobs, strips);
  run_jobs(stream, tasks, strips * parts, [&](int64_t job) {
    const Range part = part_of(count, job % parts, parts);
    run_owned(GroupJob{{boundary_at(part.begin), boundary_at(part.end)},
                       part_of(blocks, job / parts, strips),
                       longest});
  });
}

}  // namespace strew::cpu
