#include "backend/cuda/kernels/index/declarations.h"
#include "backend/cuda/strategies.h"
#include "backend/cuda/walks.h"

namespace strew::cuda {
namespace {

// Small enough for a multiprocessor to hold its full number of blocks.
constexpr int64_t kSlotBytes = 24 << 10;
constexpr int64_t kResidentBlocks = 8;
constexpr int64_t kFewestWaves = 3;
// The grid may overshoot the walk by `kTurns` blocks, for which 32-bit offsets must have room.
constexpr int64_t kMostRounds = 512;

int atomic_width(const ScatterPlan& plan, const Walk& walk, const Limits& limits) {
  const int most = limits.floats_per_atomic();
  if (!plan.sums() || plan.dtype() != DType::Float32) return 1;
  return plan.has_padded_rows || walk.widest_vector({kValues, kTable}, plan.table.stride) == most
             ? most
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

// Calls `launch(kernel, grid, args, steps)`, with about `blocks` blocks at most.
template <typename Launch>
auto launch_atomics(const ScatterPlan& plan, gpu::Window window, int64_t blocks, Queue& queue,
                    const Launch& launch) {
  auto [walk, table] = gpu::flattened(plan);
  const int width = plan.moves_words() ? 1 : atomic_width(plan, walk, queue.limits());
  walk.axes[0].extent = round_up(walk.axes[0].extent, width);
  walk.vectorise(width);
  walk.merge();
  const auto& operands = walk.operands;
  const gpu::KernelWalk steps{walk, table.reach(window.size)};

  // A block's hot slots are worth more the longer it lives.
  const int unroll = queue.limits().unroll_for(operands[kValues].size() * width);
  Grid grid = gpu::grid_for(walk, unroll);
  const bool sets = plan.options.reduce == Reduce::Set;
  const int64_t rounds = std::min(ceil_div(grid.blocks, blocks), kMostRounds);
  const int slot_bytes = (sets ? 0 : operands[kTable].size() * width) + offset_bytes_of(steps);
  const int64_t all = ceil_pow2(ceil_div(plan.lanes.count(), width) * steps.inner.extent *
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
      .unless = nullptr,
      .band_stride = gpu::band_stride(plan),
      .rounds = static_cast<int>(rounds),
      .slots_log2 = floor_log2(slots),
      .may_crowd = plan.row_width() / width <= kernels::kWarp / kernels::kCrowd,
      .prefetches = prefetch_pays(plan, queue.limits()),
      .spreads = true};
  const kernels::ScatterAtomic kernel{.reduce = plan.options.reduce,
                                      .table_type = operands[kTable].dtype,
                                      .value_type = operands[kValues].dtype,
                                      .index_type = operands[kIndex].dtype,
                                      .count = width,
                                      .unroll = unroll,
                                      .is_constant = plan.constant.has_value(),
                                      .ragged = plan.has_padded_rows};
  return launch(kernel, grid, args, steps);
}

}  // namespace

bool Strategies::has_atomic(const ScatterPlan& plan, const Limits& /*limits*/) const {
  return plan.options.reduce != Reduce::Prod || plan.dtype() != DType::Complex128;
}

void Strategies::scatter_atomic(const ScatterPlan& plan, gpu::Window window, Queue& queue) const {
  scatter_atomic_unless(nullptr, plan, window, queue);
}

void Strategies::scatter_atomic_unless(const u32* is_done, const ScatterPlan& plan,
                                       gpu::Window window, Queue& queue) {
  const Limits& limits = queue.limits();
  const int64_t waves = gpu::waves_for(plan, limits);
  const auto launch = [&](const auto& kernel, const Grid& grid, auto args, const auto& steps) {
    args.unless = is_done;
    args.spreads = waves == 1;
    queue.launch({kernel, grid, args, steps});
  };
  const int64_t blocks = std::max(waves, kFewestWaves) * kResidentBlocks * limits.multiprocessors;
  launch_atomics(plan, window, blocks, queue, launch);
}

bool Strategies::scatter_stage(const ScatterPlan& plan, const Stage& stage, Queue& queue) const {
  // Beyond so many entries or cells, the GPU takes longer than the host does for three launches.
  constexpr int64_t kMostSteps = 1 << 21;
  const Limits& limits = queue.limits();
  const Walk cells = gpu::in_output_order(stage.cells);
  const int64_t entries = stage.totals.lanes.count() * plan.entries.extent;
  if (!limits.saves_launches || stage.counts || std::max(entries, cells.count()) > kMostSteps ||
      cells.axes.size() > kernels::kStageAxes || !cells.fits_32_bits({})) {
    return false;
  }
  // A fraction of the GPU holds so many. They must not wait for a kernel on another stream to end,
  // such as a collective's, which may be waiting for them.
  const int64_t most =
      std::max<int64_t>(limits.multiprocessors / kernels::kTurns, 1) * kernels::kTurns;
  const auto launch = [&](const auto& kernel, Grid grid, const auto& args, const auto& steps) {
    const int64_t settling =
        round_up(gpu::grid_for(cells, kernels::kStageCells).blocks, kernels::kTurns);
    grid.blocks = std::max(grid.blocks, std::min(settling, most));
    grid.cooperative = true;
    const auto totals = static_cast<i32>(cells.span_of(kTotals).highest + 1);
    return queue.try_launch({kernels::ScatterStage{plan.dtype(), kernel},
                             grid,
                             {args, encode_walk<kernels::kStageAxes>(cells, 4), totals},
                             steps});
  };
  return launch_atomics(stage.totals, {stage.first_slot, stage.slots}, most, queue, launch);
}

}  // namespace strew::cuda
