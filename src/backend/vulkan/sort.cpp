#include "backend/vulkan/passes.h"
#include "backend/vulkan/strategies.h"

namespace strew::vulkan {
namespace {

using kernels::kThreads;

// The work grows with the square of a list's length, so a long one must be nearly alone.
bool is_short(const gpu::SortPlan& plan, const Limits& limits) {
  // A multiprocessor makes so many comparisons in the time that a few launches take.
  constexpr int64_t kComparisons = 3 << 17;
  const int64_t entries = plan.entries.extent;
  return entries <= kThreads ||
         plan.lanes.count() * entries <= kComparisons * limits.multiprocessors / entries;
}

void group_short(const gpu::SortPlan& plan, Queue& queue) {
  const kernels::GroupShort kernel{.index_type = plan.lanes.operands[kIndex].dtype,
                                   .carried_bytes = plan.carried_bytes()};
  const auto entries = static_cast<u32>(plan.entries.extent);
  const int64_t members = plan.lanes.count() * entries;
  // Each workgroup reads whole lists, so teams grow only until every multiprocessor has a few.
  constexpr int64_t kBusyThreads = int64_t{4} * kThreads;
  constexpr int64_t kKeysPerThread = 32;
  const int64_t idle = kBusyThreads * queue.limits().multiprocessors / members;
  const int64_t most = std::clamp<int64_t>(entries / kKeysPerThread, 1, queue.limits().warp);
  const int team_log2 = floor_log2(std::clamp<int64_t>(idle, 1, most));
  const Grid grid{.blocks = ceil_div(members, kThreads >> team_log2),
                  .depth = 2 * ceil_div(entries, kThreads) + 2};
  queue.launch({kernel,
                grid,
                {plan.key_args(queue), plan.members, entries, static_cast<u32>(team_log2)},
                {plan.entry_walk(true)}});
}

void group_by_digits(const gpu::SortPlan& plan, Member* spare, Queue& queue) {
  const Walk walk = plan.entry_walk(false);
  const Passes passes(walk.count(), queue.limits());
  const int bits = plan.key_bits(plan.lanes.count());
  // The passes go to and fro, and the last must end in the plan's members.
  const bool starts_in_spare = passes.count_for(bits) % 2 == 1;
  const IndexKeys keys{plan.key_args(queue), walk, plan.lanes.operands[kIndex].dtype,
                       plan.carried_bytes()};
  passes.run(starts_in_spare ? spare : plan.members, starts_in_spare ? plan.members : spare,
             reinterpret_cast<u32*>(spare + walk.count()), bits, &keys, queue);
}

}  // namespace

int64_t Strategies::sort_bytes(int64_t lists, int64_t entries, const Limits& limits) const {
  if (entries <= kThreads) return 0;
  return lists * entries * sizeof(Member) + Passes(lists * entries, limits).count_bytes();
}

void Strategies::sort(const gpu::SortPlan& plan, std::byte* scratch, Queue& queue) const {
  if (is_short(plan, queue.limits())) {
    group_short(plan, queue);
  } else {
    group_by_digits(plan, reinterpret_cast<Member*>(scratch), queue);
  }
}

}  // namespace strew::vulkan
