#include "vulkan/teams.h"

#include "vulkan/steps.h"

namespace strew::vulkan {
namespace {

using kernels::kUsualThreads;

// Fewer workgroups leave a large GPU idle.
constexpr int64_t kBusyWorkgroups = 128;
// Bounds the work of one thread, as a driver's watchdog wants.
constexpr int64_t kMostChunks = 512;

// A thread of the largest workgroup has 64 registers. Each input's packs take a quarter, or half
// for a lone float32 input, which needs no second copy to compute with.
int64_t most_slots(const SoftmaxPlan& plan, const Teams& teams, const Limits& limits) {
  if (limits.is_emulated) return 2;  // As in `unroll_for`.
  const int size = plan.lines.operands[kInput].size();
  const int64_t registers = size == 4 && !plan.form.backward ? 32 : 16;
  return std::min<int64_t>(registers / std::max(teams.along * teams.lines * size / 4, 1), 16);
}

}  // namespace

Teams shape_teams(const SoftmaxPlan& plan, const Limits& limits) {
  Teams teams{gpu::pack_lines(plan, 1)};
  const int64_t most = most_slots(plan, teams, limits);
  const int64_t members = std::max(ceil_pow2(ceil_div(teams.packs, most)), teams.fewest_members);
  if (members * teams.spacing <= limits.threads) {
    const int64_t slots = ceil_div(teams.packs, members);
    teams.members = static_cast<int>(members);
    teams.slots = static_cast<int>(teams.along * teams.lines > 1 ? slots : ceil_pow2(slots));
    // Small workgroups make way for others sooner, but one must have enough work to repay its
    // start.
    const int fewest = teams.along > 1 && slots >= 4 ? kUsualThreads / 2 : kUsualThreads;
    teams.threads = std::max(teams.members * teams.spacing, fewest);
    return teams;
  }

  // Few lines are cut into parts, for small workgroups. Otherwise the largest keep the fewest lines
  // in the cache between their two readings.
  const int64_t workgroups = ceil_div(plan.lines.count(), int64_t{teams.lines} * teams.spacing);
  const bool are_few = workgroups < kBusyWorkgroups;
  teams.threads = are_few ? kUsualThreads : limits.threads;
  teams.members = teams.threads / teams.spacing;
  teams.slots = static_cast<int>(are_few ? std::min<int64_t>(most, 4) : most);
  teams.chunks = ceil_div(teams.packs, int64_t{teams.members} * teams.slots);
  const int64_t parts = are_few ? 8 * kBusyWorkgroups / workgroups : 1;
  teams.chunks_per_part = std::min(ceil_div(teams.chunks, parts), kMostChunks);
  return teams;
}

}  // namespace strew::vulkan
