#include "backend/vulkan/strategies.h"

namespace strew::vulkan {
namespace {

using gpu::kBusyBlocks;

// Bounds the work of one thread, as a driver's watchdog wants.
constexpr int64_t kMostChunks = 512;

// A thread of the largest workgroup has 64 registers. Each input's packs take a quarter, or half
// for a lone float32 input, which needs no second copy to compute with.
int64_t most_slots(const SoftmaxPlan& plan, const gpu::LinePacks& packing, const Limits& limits) {
  if (limits.is_emulated) return 2;
  const int size = plan.lines.operands[kInput].size();
  const int64_t registers = size == 4 && !plan.form.backward ? 32 : 16;
  return std::min<int64_t>(registers / std::max(packing.along * packing.lines * size / 4, 1), 16);
}

}  // namespace

gpu::SoftmaxTeams Strategies::shape_teams(const SoftmaxPlan& plan, const Limits& limits) const {
  const gpu::LinePacks packing = gpu::pack_lines(plan, 1);
  const int64_t most = most_slots(plan, packing, limits);
  const int64_t members =
      std::max(ceil_pow2(ceil_div(packing.packs, most)), packing.fewest_members);
  if (members * packing.spacing <= limits.threads) {
    const int64_t slots = ceil_div(packing.packs, members);
    return {packing, members, packing.along * packing.lines > 1 ? slots : ceil_pow2(slots)};
  }

  // Few lines are cut into parts, for small workgroups. Otherwise the largest keep the fewest lines
  // in the cache between their two readings.
  const int64_t workgroups = ceil_div(plan.lines.count(), int64_t{packing.lines} * packing.spacing);
  const bool are_few = workgroups < kBusyBlocks;
  const int threads = are_few ? kernels::kThreads : limits.threads;
  gpu::SoftmaxTeams teams(packing, threads / packing.spacing,
                          are_few ? std::min<int64_t>(most, 4) : most);
  const int64_t parts = are_few ? 8 * kBusyBlocks / workgroups : 1;
  teams.chunks_per_part = std::min(ceil_div(teams.chunks, parts), kMostChunks);
  teams.hold_line = false;
  return teams;
}

}  // namespace strew::vulkan
