#include "backend/gpu/softmax/teams.h"

#include "backend/gpu/walks.h"

namespace strew::gpu {
namespace {

// The threads whose packs make up a cache line.
constexpr int64_t kNeighbours = 8;

LinePacks pack_rows(const SoftmaxPlan& plan, int packs_each) {
  const int64_t length = plan.along.extent;
  const int count = kWidestWord / plan.lines.widest_element();
  const bool starts_whole = stays_aligned(plan.lines, kOut, count);
  const bool ragged = !starts_whole || length % count != 0;
  if (ragged && length < kNeighbours * count) {
    const int64_t sector = kSectorBytes / plan.lines.widest_element();
    return {.packs = length, .fewest_members = std::min(ceil_pow2(ceil_div(length, 4)), sector)};
  }
  const int64_t packs = ceil_div(length + (starts_whole ? 0 : count - 1), count);
  return {.along = count,
          .ragged = ragged,
          .packs = packs,
          .fewest_members = std::min(ceil_pow2(ceil_div(packs, packs_each)), kNeighbours)};
}

LinePacks pack_columns(const SoftmaxPlan& plan) {
  const Offsets& stride = plan.along.stride;
  const int widest = plan.lines.widest_vector({kOut, kInput, kSaved},
                                              stride[kOut] | stride[kInput] | stride[kSaved]);
  // Each line in a pack takes registers for its summary.
  const int wanted = std::min(kWidestWord / plan.lines.widest_element(), 4);
  const int lines = widest >= wanted ? wanted : 1;
  const int64_t spacing = std::min(ceil_pow2(plan.lines.axes[0].extent / lines),
                                   lines > 1 ? kNeighbours : 4 * kNeighbours);
  return {.lines = lines, .spacing = static_cast<int>(spacing), .packs = plan.along.extent};
}

}  // namespace

LinePacks pack_lines(const SoftmaxPlan& plan, int packs_each) {
  return plan.has_rows() ? pack_rows(plan, packs_each) : pack_columns(plan);
}

SoftmaxTeams::SoftmaxTeams(const LinePacks& packs, int64_t team_size, int64_t held)
    : Teams{static_cast<int>(team_size), packs.spacing},
      packing(packs),
      slots(static_cast<int>(held)),
      chunks(ceil_div(packs.packs, team_size * held)) {
  // Small blocks make way for others sooner, but one must have enough work to repay its start.
  const int fewest = packs.along > 1 && slots >= 4 ? kernels::kThreads / 2 : kernels::kThreads;
  threads = std::max(members * spacing, fewest);
}

}  // namespace strew::gpu
