#include "backend/cuda/kernels/softmax/declarations.h"
#include "backend/cuda/strategies.h"
#include "backend/cuda/walks.h"

namespace strew::cuda {
namespace {

using gpu::kBusyBlocks;
using gpu::SoftmaxTeams;
using kernels::kMostThreads;
using kernels::kThreads;
using kernels::kWarp;

// In bytes. With longer lines, shared memory holds too few of them to keep its threads busy.
constexpr int64_t kLongestShortLine = 320;
constexpr int64_t kShortTile = 16 << 10;

// A thread of the largest block has 64 registers. Packs take up to half, but float64 arithmetic
// leaves less for each input.
int most_slots(const SoftmaxPlan& plan, const gpu::LinePacks& packing) {
  const int size = plan.lines.operands[kInput].size();
  const int registers = size > 4 || plan.form.backward ? 16 : 32;
  return registers / std::max(packing.along * packing.lines * size / 4, 1);
}

SoftmaxTeams spread(const gpu::LinePacks& packing, int most, int64_t members, int64_t parts) {
  int64_t slots = std::min<int64_t>(ceil_div(packing.packs, members * parts), most);
  if (packing.along == 1) {  // Fewer kernels.
    slots =
        std::min(round_up(slots, std::max(most / 4, 1)), ceil_pow2(std::max<int64_t>(slots, 2)));
  }
  return {packing, members, slots};
}

}  // namespace

bool Strategies::softmax_short(const SoftmaxPlan& plan, Queue& queue) const {
  const int64_t length = plan.along.extent;
  const int64_t line_bytes = length * plan.lines.widest_element();
  // At a multiple of 64 bytes, the threads' lines would start in the same few banks.
  if (line_bytes > kLongestShortLine || line_bytes % 64 == 0) return false;
  Walk elements = plan.lines;
  elements.axes.insert(elements.place_of(plan.along), plan.along);
  elements.merge();
  if (elements.axes.size() > 1 || elements.axes[0].stride != Offsets{1, 1, 1}) return false;

  const int inputs = plan.form.backward ? 2 : 1;
  const int64_t fitting = kShortTile / (inputs * line_bytes);
  const int64_t threads = std::clamp<int64_t>(floor_pow2(fitting), int64_t{2} * kWarp, kThreads);
  const int64_t turns = std::min(fitting, ceil_div(plan.lines.count(), kBusyBlocks)) / threads;
  const int64_t slab_lines = std::max<int64_t>(plan.along.stride[kOut], 1);
  const int64_t slabs = std::max<int64_t>(turns, 1) * threads / slab_lines;
  if (slabs == 0) return false;
  const int64_t tile = slabs * slab_lines * length;

  const Operand out = elements.operands[kOut];
  const Operand input = elements.operands[kInput];
  const auto words = [&](const Operand& operand) {
    return static_cast<int>(ceil_div(tile * operand.size(), kWidestWord) + 1);
  };
  const bool replaces =
      out.size() == input.size() && (out.address - input.address) % kWidestWord == 0;
  const int out_word = replaces ? 0 : inputs * words(input);
  const Grid grid{
      .blocks = ceil_div(elements.count(), tile),
      .threads = static_cast<int>(threads),
      .shared_bytes = kWidestWord * std::max(inputs * words(input), out_word + words(out))};
  const kernels::SoftmaxShortArgs args{.length = static_cast<int>(length),
                                       .lines = kernels::Divisor(slab_lines),
                                       .tile = static_cast<int>(tile),
                                       .first_word = {out_word, 0, words(input)},
                                       .safe = plan.form.safe};
  const int count = slab_lines > 1 ? 1 : elements.widest_vector({kOut, kInput, kSaved}, length);
  const kernels::SoftmaxShort kernel{.log = plan.form.log,
                                     .backward = plan.form.backward,
                                     .out_type = out.dtype,
                                     .in_type = input.dtype,
                                     .count = count};
  queue.launch({kernel, grid, args, as_list(elements)});
  return true;
}

SoftmaxTeams Strategies::shape_teams(const SoftmaxPlan& plan, const Limits& limits) const {
  const int cluster = cluster_blocks(limits);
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
    if (packing.packs > team * utmost * cluster) continue;
    const int64_t usual = std::min<int64_t>(ceil_div(packing.packs, team * most), cluster);
    const int64_t needed = packing.packs <= team * utmost ? 1 : usual;
    const auto idle =
        std::min<int64_t>({kBusyBlocks / blocks, cluster, packing.packs / (2 * team)});
    return spread(packing, utmost, team, std::max(needed, idle));
  }

  // A loop over chunks needs more registers of its own.
  SoftmaxTeams teams =
      spread(packing, plan.form.backward ? most : most / 2, kMostThreads / spacing, 1);
  teams.hold_line = false;
  teams.chunks_per_part =
      ceil_div(teams.chunks, blocks < kBusyBlocks ? 4 * kBusyBlocks / blocks : 1);
  return teams;
}

}  // namespace strew::cuda
