// A long sum into more bins than shared memory holds. The L2 cache serves scattered atomics several
// times more slowly than memory delivers entries, so the list is first cut into windows that do
// fit.
#include "backend/cuda/kernels/index/declarations.h"
#include "backend/cuda/strategies.h"
#include "backend/cuda/walks.h"

namespace strew::cuda {

using kernels::kPartitionTile;
using kernels::kWindows;

bool Strategies::bincount_windows(const ScatterPlan& plan, int64_t constant, Queue& queue) {
  // Fewer take less time than the launches that find a list unsuited.
  constexpr int64_t kFewestEntries = 1 << 22;
  // It bounds the scratch.
  constexpr int64_t kMostEntries = 1 << 26;
  const Limits& limits = queue.limits();
  const bool weighted = !plan.constant;
  const int64_t bins =
      ceil_div(plan.table.bound, kernels::kSectorBins * kWindows) * kernels::kSectorBins;
  if ((weighted && plan.dtype() != DType::Float32) || plan.entries.extent < kFewestEntries ||
      bins > std::min(limits.shared_bytes / 4, UINT16_MAX)) {
    return false;
  }
  const int64_t pieces = ceil_div(plan.entries.extent, kMostEntries);
  const int64_t tiles = ceil_div(plan.entries.extent, pieces * kPartitionTile);
  const int64_t entries = tiles * kPartitionTile;
  const int64_t weight_bytes = weighted ? entries * int64_t{sizeof(float)} : 0;
  const int64_t shorts = entries + tiles * kWindows;
  const Scratch scratch = queue.spare_scratch(weight_bytes + shorts * sizeof(u16) + sizeof(u32));
  if (scratch.data() == nullptr) return false;

  auto* const places = reinterpret_cast<u16*>(scratch.data() + weight_bytes);
  kernels::PartitionArgs args{.table = table_args(plan.table, queue),
                              .constant = constant,
                              .places = places,
                              .weights = scratch.data<float>(),
                              .ends = places + entries,
                              .is_done = reinterpret_cast<u32*>(places + shorts),
                              .tiles = 0,
                              .window_bins = static_cast<i32>(bins)};
  const auto& operands = plan.lanes.operands;
  const kernels::BincountPartition partition{
      .weight_type = weighted ? operands[kValues].dtype : DType::Float32,
      .index_type = operands[kIndex].dtype,
      .weighted = weighted};
  const Grid sorters{.blocks = int64_t{kernels::kPartitionBlocks} * limits.multiprocessors,
                     .threads = kernels::kPartitionThreads};
  const Grid adders{.blocks = int64_t{kWindows} * std::max(limits.multiprocessors / kWindows, 1),
                    .threads = kernels::kMostThreads,
                    .shared_bytes = static_cast<int>(bins * 4)};
  for (int64_t first = 0; first < plan.entries.extent; first += entries) {
    ScatterPlan piece = plan;
    piece.lanes.advance(advanced({}, plan.entries, first));
    piece.entries.extent = std::min(entries, plan.entries.extent - first);
    args.tiles = static_cast<i32>(ceil_div(piece.entries.extent, kPartitionTile));
    const Walk list = piece.flatten();
    queue.launch({partition, sorters, args, {list}});
    queue.launch({kernels::BincountWindows{plan.dtype(), weighted}, adders, args, as_list(list)});
    scatter_atomic_unless(args.is_done, piece, {0, plan.table.bound}, queue);
  }
  return true;
}

}  // namespace strew::cuda
