#include <utility>

#include "backend/cuda/strategies.h"
#include "backend/gpu/families.h"

namespace strew::cuda {
namespace {

using kernels::kTile;

int64_t state_bytes(int64_t count, int passes, int digit_bits) {
  return sizeof(kernels::SortState) + (ceil_div(count, kTile) * passes * sizeof(u32) << digit_bits);
}

}  // namespace

int64_t Strategies::sort_bytes(int64_t lists, int64_t entries, const Limits& /*limits*/) const {
  if (entries <= kTile) return 0;
  return lists * entries * sizeof(Member) +
         state_bytes(lists * entries, kernels::kMostPasses, kernels::kDigitBits);
}

void Strategies::sort(const gpu::SortPlan& plan, std::byte* scratch, Queue& queue) const {
  const int64_t lanes = plan.lanes.count();
  const int64_t entries = plan.entries.extent;
  const bool in_tiles = entries <= kTile;
  const int64_t together = in_tiles ? std::min(lanes, kTile / entries) : lanes;
  const int bits = plan.key_bits(together);
  const auto passes = static_cast<int>(ceil_div(bits, kernels::kDigitBits));
  const auto digit_bits = static_cast<int>(ceil_div(bits, passes));
  const kernels::KeyArgs keys = plan.key_args(queue);
  const kernels::KeyConstants reader{.index_type = plan.lanes.operands[kIndex].dtype,
                                     .carried_bytes = plan.carried_bytes(),
                                     .labels = plan.labels != nullptr};
  const Walk walk = plan.entry_walk(in_tiles);
  if (in_tiles) {
    const kernels::GroupTilesArgs args{keys,
                                       passes,
                                       digit_bits,
                                       plan.members,
                                       static_cast<int>(entries),
                                       static_cast<int>(together)};
    queue.launch({kernels::GroupTiles{reader}, {ceil_div(lanes, together)}, args, {walk}});
    return;
  }

  // The passes go to and fro, and the last must end in `members`.
  const int64_t count = walk.count();
  const Grid grid{ceil_div(count, kTile)};
  Member* from = plan.members;
  auto* to = reinterpret_cast<Member*>(scratch);
  auto* const state = reinterpret_cast<kernels::SortState*>(to + count);
  if (passes % 2 == 1) std::swap(from, to);
  gpu::fill_bytes(state, 0, state_bytes(count, passes, digit_bits), queue);
  queue.launch({kernels::GroupRead{reader}, grid, {keys, passes, digit_bits, from, state}, {walk}});
  for (int pass = 0; pass < passes; ++pass) {
    const kernels::GroupSortArgs args{
        .from = from,
        .to = to,
        .state = state,
        .statuses = reinterpret_cast<u32*>(state + 1) + (pass * grid.blocks << digit_bits),
        .count = static_cast<u32>(count),
        .pass = pass,
        .digit_bits = digit_bits,
        .copies = pass == 0 && to == plan.members};
    queue.launch({kernels::GroupSort{}, grid, args});
    from = std::exchange(to, from);
  }
}

}  // namespace strew::cuda
