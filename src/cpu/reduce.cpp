#include "cpu/backend.h"
#include "cpu/families.h"
#include "cpu/groups.h"
#include "cpu/reducer.h"
#include "cpu/strategies.h"

namespace strew::cpu {
namespace {

constexpr int64_t kReadyBytes = 8 << 20;

}  // namespace

int64_t reduction_bytes(const ReductionPlan& plan) {
  const int64_t pieces = plan.entries.extent / kPiece;
  if (plan.options.reduce == Reduce::Set || pieces < 2) return 0;
  return std::min(pieces * Reducer::total_bytes(plan), kReadyBytes);
}

void reduce_members(const ReductionPlan& plan, std::byte* scratch, const Stream& stream) {
  const int64_t widest = Reducer::block_width(plan);
  const ColumnBlocks blocks(plan.lanes, widest, kIndex);  // The index has done its work.
  const double cost = kEntryCost + std::max(widest * size_of(plan.dtype()), kCacheLine);

  // All tasks prepare the pieces of a long group.
  const auto share = [&](Range group) {
    Reducer::Ready ready{1, scratch, Reducer::total_bytes(plan)};
    while (terms_at(ready.level, group) > kReadyBytes / ready.pitch) ++ready.level;
    blocks.for_each({0, blocks.count()}, [&](const Offsets& at, int64_t width) {
      parallel_for(stream, terms_at(ready.level, group), cost * group.size(), [&](Range terms) {
        Reducer reducer(plan, group);
        reducer.select_block(at, width);
        reducer.prepare(group, ready, terms);
      });
      Reducer reducer(plan, group);
      reducer.select_block(at, width);
      reducer.reduce(group, ready);
    });
  };
  const auto own = [&](const GroupJob& job) {
    Reducer reducer(plan, job.members);
    blocks.for_each(job.blocks, [&](const Offsets& at, int64_t width) {
      reducer.select_block(at, width);
      reducer.reduce_groups(job.members, job.longest);
    });
  };
  const std::span all(plan.members, plan.entries.extent);
  share_out(kept_members(all, plan.table.bound), blocks.count(), cost,
            reduction_bytes(plan) > 0 ? 2 * kPiece : INT64_MAX, stream, share, own);
}

void reduce(const ReductionPlan& plan, const Stream& stream) {
  const Scratch scratch(reduction_bytes(plan), stream, backend());
  reduce_members(plan, scratch.data(), stream);
}

}  // namespace strew::cpu
