#include <utility>

#include "core/arithmetic.h"
#include "cuda/families.h"
#include "cuda/index_args.h"
#include "cuda/kernels/group_arguments.h"
#include "cuda/steps.h"
#include "cuda/strategies.h"
#include "gpu/scatter.h"

namespace strew::cuda {
namespace {

using kernels::kTile;

int64_t state_bytes(int64_t count, int passes, int digit_bits) {
  return sizeof(kernels::SortState) + (ceil_div(count, kTile) * passes * sizeof(u32) << digit_bits);
}

}  // namespace

int64_t sort_bytes(int64_t lists, int64_t entries, const Limits& /*limits*/) {
  if (entries <= kTile) return 0;
  return lists * entries * sizeof(Member) +
         state_bytes(lists * entries, kernels::kMostPasses, kernels::kDigitBits);
}

void sort_entries(const gpu::SortPlan& plan, std::byte* scratch, Queue& queue) {
  const int64_t lanes = plan.lanes.count();
  const int64_t entries = plan.entries.extent;
  const bool in_tiles = entries <= kTile;
  const int64_t together = in_tiles ? std::min(lanes, kTile / entries) : lanes;
  const int bits = gpu::group_bits(plan.window.size) + floor_log2(ceil_pow2(together));
  const auto passes = static_cast<int>(ceil_div(bits, kernels::kDigitBits));
  const auto digit_bits = static_cast<int>(ceil_div(bits, passes));
  const kernels::KeyArgs keys{.table = table_args(plan.table, queue),
                              .window = plan.window,
                              .labels = plan.labels,
                              .group_bits = gpu::group_bits(plan.window.size),
                              .passes = passes,
                              .digit_bits = digit_bits};
  const Steps steps(plan.entry_walk(in_tiles));
  const DType index = plan.lanes.operands[kIndex].dtype;
  const TemplateArgument carried =
      plan.carries ? bits_dtype(plan.lanes.operands[kValues].size())
                   : TemplateArgument(plan.labels != nullptr ? "Labelled" : "void");
  if (in_tiles) {
    const kernels::GroupTilesArgs args{keys, plan.members, static_cast<int>(entries),
                                       static_cast<int>(together)};
    queue.launch({"group_tiles", {index, carried, steps.type()}}, {ceil_div(lanes, together)},
                 &args, steps.encoded());
    return;
  }

  // The passes go to and fro, and the last must end in `members`.
  const int64_t count = steps.count();
  const Grid grid{ceil_div(count, kTile)};
  Member* from = plan.members;
  auto* to = reinterpret_cast<Member*>(scratch);
  auto* const state = reinterpret_cast<kernels::SortState*>(to + count);
  if (passes % 2 == 1) std::swap(from, to);
  queue.set_bytes(state, 0, state_bytes(count, passes, digit_bits));
  const kernels::GroupReadArgs read{keys, from, state};
  queue.launch({"group_read", {index, carried, steps.type()}}, grid, &read, steps.encoded());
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
    queue.launch({"group_sort", {}}, grid, &args, steps.encoded());
    from = std::exchange(to, from);
  }
}

void group(const GroupPlan& plan, Queue& queue) {
  if (plan.holds_offsets) {
    const kernels::GroupOffsetsArgs args{table_args(plan.table, queue), plan.members, plan.labels,
                                         plan.count};
    queue.launch({"group_offsets", {plan.list.operands[kIndex].dtype}},
                 {ceil_div(std::max(plan.count, plan.list.count()), kernels::kThreads)}, &args,
                 Steps(plan.list).encoded());
    return;
  }
  gpu::group_index(plan, queue);
}

}  // namespace strew::cuda
