#include "cuda/teams.h"

#include "core/arithmetic.h"
#include "cuda/kernels/arguments.h"

namespace strew::cuda {
namespace {

using kernels::kMostThreads;
using kernels::kThreads;
using kernels::kWarp;

// A thread of the largest block has 64 registers. Packs take up to half, but float64 arithmetic
// leaves less for each input.
int most_slots(const SoftmaxPlan& plan, const gpu::LinePacks& packing) {
  const int size = plan.lines.operands[kInput].size();
  const int registers = size > 4 || plan.form.backward ? 16 : 32;
  return registers / std::max(packing.along * packing.lines * size / 4, 1);
}

Teams spread(const gpu::LinePacks& packing, int most, int64_t members, int64_t parts) {
  Teams teams{packing};
  int64_t slots = std::min<int64_t>(ceil_div(packing.packs, members * parts), most);
  if (teams.along == 1) {  // Fewer kernels.
    slots =
        std::min(round_up(slots, std::max(most / 4, 1)), ceil_pow2(std::max<int64_t>(slots, 2)));
  }
  teams.members = static_cast<int>(members);
  teams.slots = static_cast<int>(slots);
  teams.chunks = ceil_div(packing.packs, members * slots);
  // Small blocks make way for others sooner, but one must have enough work to repay its start.
  const int fewest_threads = teams.along > 1 && slots >= 4 ? kThreads / 2 : kThreads;
  teams.threads = std::max(teams.members * teams.spacing, fewest_threads);
  return teams;
}

}  // namespace

Teams shape_teams(const SoftmaxPlan& plan, int cluster_blocks) {
  const gpu::LinePacks packing = gpu::pack_lines(plan, 2);
  const int spacing = packing.spacing;
  const int most = most_slots(plan, packing);
  const auto members_for = [&](int slots) { return ceil_pow2(ceil_div(packing.packs, slots)); };
  // While teams are small, it pays to leave registers for more threads.
  const int64_t roomy =
      std::min<int64_t>(members_for(plan.form.backward ? most : most * 3 / 4), 2 * kWarp);
  const int64_t members = std::max({members_for(most), roomy, packing.fewest_members});
  if (members * spacing <= kThreads) return spread(packing, most, members, 1);

  // Small blocks in a large cluster overlap their reading and writing better than the reverse.
  const int64_t blocks = ceil_div(plan.lines.count(), int64_t{packing.lines} * spacing);
  // Rows can just spare the registers for another slot, if that saves a cluster or a larger block.
  const int utmost = packing.along > 1 ? most + 1 : most;
  for (int64_t team = kThreads / spacing; team * spacing <= kMostThreads; team *= 2) {
    if (packing.packs > team * utmost * cluster_blocks) continue;
    const int64_t usual = std::min<int64_t>(ceil_div(packing.packs, team * most), cluster_blocks);
    const int64_t needed = packing.packs <= team * utmost ? 1 : usual;
    const auto idle =
        std::min<int64_t>({kBusyBlocks / blocks, cluster_blocks, packing.packs / (2 * team)});
    return spread(packing, utmost, team, std::max(needed, idle));
  }

  // A loop over chunks needs more registers of its own.
  Teams teams = spread(packing, plan.form.backward ? most : most / 2, kMostThreads / spacing, 1);
  teams.hold_line = false;
  return teams;
}

}  // namespace strew::cuda
