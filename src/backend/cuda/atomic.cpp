#include "backend/cuda/kernels/index/declarations.h"
#include "backend/cuda/strategies.h"
#include "backend/cuda/walks.h"

namespace strew::cuda {
namespace {

// Small enough for a multiprocessor to hold its full number of blocks.
constexpr int64_t kSlotBytes = 24 << 10;
constexpr int64_t kBlocksPerMultiprocessor = 24;
// The grid may overshoot the walk by `kTurns` blocks, for which 32-bit offsets must have room.
constexpr int64_t kMostRounds = 512;

// Since sm_90, one request adds four float32.
int atomic_width(const ScatterPlan& plan, const Walk& walk, const Limits& limits) {
  constexpr int kWidth = 4;
  return plan.sums() && plan.dtype() == DType::Float32 && limits.architecture >= 90 &&
                 walk.widest_vector({kValues, kTable}, plan.table.stride) == kWidth
             ? kWidth
             : 1;
}

// Atomics that miss the cache are served more slowly than reads that do. The extra request pays
// only where it brings a whole line.
bool prefetch_pays(const ScatterPlan& plan, const Limits& limits) {
  constexpr int kLineBytes = 128;
  const int size = size_of(plan.dtype());
  const int64_t touched = plan.lanes.count() * std::min(plan.entries.extent, plan.table.bound);
  return plan.sums() && plan.row_width() * size >= kLineBytes &&
         touched > limits.cache_bytes / size;
}

}  // namespace

bool Strategies::has_atomic(const ScatterPlan& plan, const Limits& /*limits*/) const {
  return plan.options.reduce != Reduce::Prod || plan.dtype() != DType::Complex128;
}

void Strategies::scatter_atomic(const ScatterPlan& plan, gpu::Window window, Queue& queue) const {
  auto [walk, table] = gpu::flattened(plan);
  const int width = plan.moves_words() ? 1 : atomic_width(plan, walk, queue.limits());
  walk.vectorise(width);
  walk.merge();
  const auto& operands = walk.operands;
  const gpu::KernelWalk steps{walk, table.reach(window.size)};

  // A block's hot slots are worth more the longer it lives.
  const int unroll = queue.limits().unroll_for(operands[kValues].size() * width);
  Grid grid = gpu::grid_for(walk, unroll);
  const bool sets = plan.options.reduce == Reduce::Set;
  const int64_t blocks = queue.limits().multiprocessors * kBlocksPerMultiprocessor;
  const int64_t rounds = std::min(ceil_div(grid.blocks, blocks), kMostRounds);
  const int slot_bytes = (sets ? 0 : operands[kTable].size() * width) + offset_bytes_of(steps);
  const int64_t all = ceil_pow2(plan.lanes.count() / width * steps.inner.extent *
                                (gpu::band_stride(plan) != 0 ? kernels::kBands : 1));
  const bool all_fit = all <= queue.limits().shared_bytes / 3 / slot_bytes;
  const int64_t slots = floor_pow2(
      std::min(all_fit ? std::max<int64_t>(all, kernels::kWarp) : kSlotBytes / slot_bytes,
               rounds * kernels::kThreads));
  grid.blocks = round_up(ceil_div(grid.blocks, rounds), kernels::kTurns);
  grid.shared_bytes = static_cast<int>(slots * slot_bytes);

  const kernels::HotScatterArgs args{
      .table = table_args(table, window, queue),
      .values = gpu::value_args(plan),
      .band_stride = gpu::band_stride(plan),
      .rounds = static_cast<int>(rounds),
      .slots_log2 = floor_log2(slots),
      .may_crowd = plan.row_width() / width <= kernels::kWarp / kernels::kCrowd,
      .prefetches = prefetch_pays(plan, queue.limits())};
  const kernels::ScatterAtomic kernel{.reduce = plan.options.reduce,
                                      .table_type = operands[kTable].dtype,
                                      .value_type = operands[kValues].dtype,
                                      .index_type = operands[kIndex].dtype,
                                      .count = width,
                                      .unroll = unroll,
                                      .is_constant = plan.constant.has_value()};
  queue.launch({kernel, grid, args, steps});
}

}  // namespace strew::cuda
