// Shares out a reduction. A group has one owner, except that all tasks prepare the pieces of one
// so long that the rest would wait for it.
#include "core/arithmetic.h"
#include "cpu/backend.h"
#include "cpu/families.h"
#include "cpu/reducer.h"
#include "cpu/strategies.h"

namespace strew::cpu {
namespace {

// Enough for the tasks to finish together, though groups differ in size.
constexpr int64_t kJobsPerTask = 8;
constexpr int64_t kReadyBytes = 8 << 20;

class Reduction {
 public:
  Reduction(const ReductionPlan& plan, const Stream& stream)
      : plan_(plan), stream_(stream), width_(Reducer::block_width(plan)), blocks_(plan.lanes) {
    const std::span all(plan.members, plan.entries.extent);
    const auto is_kept = [&](Member member) { return member.group < plan.table.bound; };
    members_ = all.first(std::ranges::partition_point(all, is_kept) - all.begin());
    // The index has done its work, so its operand counts columns.
    Axis& axis = blocks_.axes[0];
    axis.stride[kIndex] = 1;
    axis = {ceil_div(axis.extent, width_), advanced({}, axis, width_)};
  }

  void run(std::byte* scratch) const {
    const int64_t count = std::ssize(members_);
    const int64_t blocks = blocks_.count();
    const int tasks = task_count(stream_, count * blocks, cost_of(count) * blocks);
    int64_t longest = count;
    if (tasks > 1 && reduction_bytes(plan_) > 0) {
      longest = std::max<int64_t>(count * blocks / (kJobsPerTask / 2 * tasks), 2 * kPiece);
      for (int64_t i = 0; i < count; i += longest) {
        const Range group = group_of(i);
        if (group.size() > longest && group.begin > i - longest) share_group(group, scratch);
      }
    }

    const int64_t jobs = tasks == 1 ? 1 : kJobsPerTask * tasks;
    const int64_t strips = std::min(blocks, jobs);
    const int64_t shares = ceil_div(jobs, strips);
    run_jobs(stream_, tasks, strips * shares, [&](int64_t job) {
      const Range share = share_of(count, job % shares, shares);
      const Range groups{boundary_at(share.begin), boundary_at(share.end)};
      Reducer reducer(plan_, groups);
      for_each_block(share_of(blocks, job / shares, strips), [&](const Offsets& at, int64_t width) {
        reducer.select_block(at, width);
        reducer.reduce_groups(groups, longest);
      });
    });
  }

 private:
  double cost_of(int64_t members) const {
    return members * (kEntryCost + std::max(width_ * size_of(plan_.dtype()), kCacheLine));
  }

  Range group_of(int64_t member) const {
    const auto group =
        std::ranges::equal_range(members_, members_[member].group, {}, &Member::group);
    return {group.begin() - members_.begin(), group.end() - members_.begin()};
  }

  int64_t boundary_at(int64_t member) const {
    return member == 0 || member == std::ssize(members_) ? member : group_of(member).begin;
  }

  template <typename Visit>
  void for_each_block(Range blocks, const Visit& visit) const {
    for_each_step(blocks_, blocks.begin, blocks.end, [&](const Offsets& at) {
      visit(at, std::min(width_, plan_.lanes.axes[0].extent - at[kIndex]));
    });
  }

  void share_group(Range group, std::byte* scratch) const {
    Reducer::Ready ready{1, scratch, Reducer::total_bytes(plan_)};
    while (terms_at(ready.level, group) > kReadyBytes / ready.pitch) ++ready.level;
    for_each_block({0, blocks_.count()}, [&](const Offsets& at, int64_t width) {
      parallel_for(stream_, terms_at(ready.level, group), cost_of(group.size()), [&](Range terms) {
        Reducer reducer(plan_, group);
        reducer.select_block(at, width);
        reducer.prepare(group, ready, terms);
      });
      Reducer reducer(plan_, group);
      reducer.select_block(at, width);
      reducer.reduce(group, ready);
    });
  }

  const ReductionPlan& plan_;
  const Stream& stream_;
  int64_t width_;
  Walk blocks_;
  std::span<const Member> members_;
};

}  // namespace

int64_t reduction_bytes(const ReductionPlan& plan) {
  const int64_t pieces = plan.entries.extent / kPiece;
  if (plan.options.reduce == Reduce::Set || pieces < 2) return 0;
  return std::min(pieces * Reducer::total_bytes(plan), kReadyBytes);
}

void reduce_members(const ReductionPlan& plan, std::byte* scratch, const Stream& stream) {
  Reduction(plan, stream).run(scratch);
}

void reduce(const ReductionPlan& plan, const Stream& stream) {
  const Scratch scratch(reduction_bytes(plan), stream, backend());
  reduce_members(plan, scratch.data(), stream);
}

}  // namespace strew::cpu
