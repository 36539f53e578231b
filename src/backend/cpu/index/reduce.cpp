#include "backend/cpu/index/groups.h"
#include "backend/cpu/index/reducer.h"
#include "backend/cpu/operators.h"
#include "backend/cpu/runtime/scratch.h"

namespace strew::cpu {
namespace {

constexpr int64_t kPartialBytes = 8 << 20;

// The first of the groups in `members`, and as many more as a `Reducer` loads at once.
Range few_groups(const Member* all, Range members) {
  Range part = group_from(all, members.begin, members.end);
  while (part.end < members.end) {
    const int64_t end = group_from(all, part.end, members.end).end;
    if (end - part.begin > kBlock - kTermsAhead) break;
    part.end = end;
  }
  return part;
}

}  // namespace

int64_t reduction_bytes(const ReductionPlan& plan) {
  const int64_t pieces = plan.entries.extent / kPiece;
  if (plan.options.reduce == Reduce::Set || pieces < 2) return 0;
  return std::min(pieces * Reducer::total_bytes(plan), kPartialBytes);
}

void reduce_members(const ReductionPlan& plan, std::byte* scratch, const Stream& stream) {
  const Shape2d largest = Reducer::largest_block(plan);
  const LaneBlocks blocks(plan.lanes, largest);
  const double cost =
      kEntryCost + std::max<double>(cost_of_lanes(plan, largest.area()), kCacheLine);

  // All tasks reduce the pieces of a long group, and then one reduces their partial results.
  const auto run_shared = [&](Range group) {
    Reducer::Partials partials{1, scratch, Reducer::total_bytes(plan)};
    while (terms_at(partials.level, group) > kPartialBytes / partials.pitch) ++partials.level;
    blocks.for_each({0, blocks.count()}, [&](const Offsets& at, Shape2d block) {
      parallel_for(stream, terms_at(partials.level, group), cost * group.size(), [&](Range terms) {
        Reducer reducer(plan, group);
        reducer.select_block(at, block);
        reducer.reduce_partials(group, partials, terms);
      });
      Reducer reducer(plan, group);
      reducer.select_block(at, block);
      reducer.reduce(group, partials);
    });
  };
  // Blocks with weights of their own are narrow. So they alternate on a few members at a time,
  // whose rows are then loaded once and stay in the cache.
  const bool alternates = plan.weights && plan.index_lanes() > 1;
  const auto run_owned = [&](const GroupJob& job) {
    Reducer reducer(plan, job.members);
    for (Range part{0, job.members.begin}; part.end < job.members.end;) {
      part = alternates ? few_groups(plan.members, {part.end, job.members.end}) : job.members;
      blocks.for_each(alternates ? Range{0, blocks.count()} : job.blocks,
                      [&](const Offsets& at, Shape2d block) {
                        reducer.select_block(at, block);
                        reducer.reduce_groups(part, job.longest);
                      });
    }
  };
  const std::span all(plan.members, plan.entries.extent);
  const int64_t together = alternates ? blocks.count() : 1;
  schedule_groups(kept_members(all, plan.table.bound), blocks.count() / together, cost * together,
                  reduction_bytes(plan) > 0 ? 2 * kPiece : INT64_MAX, stream, run_shared,
                  run_owned);
}

void Operators::reduce(const ReductionPlan& plan, const Stream& stream) {
  const HostKernel kernel("reduce_members");
  HostScratch scratch(reduction_bytes(plan), stream);
  reduce_members(plan, scratch.data(), stream);
}

}  // namespace strew::cpu
