#include "cpu/backend.h"
#include "cpu/families.h"
#include "cpu/groups.h"
#include "cpu/reducer.h"
#include "cpu/strategies.h"

namespace strew::cpu {
namespace {

constexpr int64_t kReadyBytes = 8 << 20;

// The first of the groups in `members`, and as many more as a `Reducer` looks up at once.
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
  return std::min(pieces * Reducer::total_bytes(plan), kReadyBytes);
}

void reduce_members(const ReductionPlan& plan, std::byte* scratch, const Stream& stream) {
  const Sheet largest = Reducer::largest_block(plan);
  const LaneBlocks blocks(plan.lanes, largest);
  const double cost = kEntryCost + std::max(largest.area() * size_of(plan.dtype()), kCacheLine);

  // All tasks prepare the pieces of a long group.
  const auto share = [&](Range group) {
    Reducer::Ready ready{1, scratch, Reducer::total_bytes(plan)};
    while (terms_at(ready.level, group) > kReadyBytes / ready.pitch) ++ready.level;
    blocks.for_each({0, blocks.count()}, [&](const Offsets& at, Sheet block) {
      parallel_for(stream, terms_at(ready.level, group), cost * group.size(), [&](Range terms) {
        Reducer reducer(plan, group);
        reducer.select_block(at, block);
        reducer.prepare(group, ready, terms);
      });
      Reducer reducer(plan, group);
      reducer.select_block(at, block);
      reducer.reduce(group, ready);
    });
  };
  // Blocks with weights of their own are narrow. So they take turns on a few members at a time,
  // whose rows are then looked up once and stay in the cache.
  const bool take_turns = plan.weights && plan.index_lanes() > 1;
  const auto own = [&](const GroupJob& job) {
    Reducer reducer(plan, job.members);
    for (Range part{0, job.members.begin}; part.end < job.members.end;) {
      part = take_turns ? few_groups(plan.members, {part.end, job.members.end}) : job.members;
      blocks.for_each(take_turns ? Range{0, blocks.count()} : job.blocks,
                      [&](const Offsets& at, Sheet block) {
                        reducer.select_block(at, block);
                        reducer.reduce_groups(part, job.longest);
                      });
    }
  };
  const std::span all(plan.members, plan.entries.extent);
  const int64_t together = take_turns ? blocks.count() : 1;
  share_out(kept_members(all, plan.table.bound), blocks.count() / together, cost * together,
            reduction_bytes(plan) > 0 ? 2 * kPiece : INT64_MAX, stream, share, own);
}

void reduce(const ReductionPlan& plan, const Stream& stream) {
  const HostKernel kernel("reduce_members");
  const Scratch scratch(reduction_bytes(plan), stream, backend());
  reduce_members(plan, scratch.data(), stream);
}

}  // namespace strew::cpu
