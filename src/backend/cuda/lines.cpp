// Gathers and scatters whose lines of the table fit in shared memory.
#include "backend/cuda/kernels/index/declarations.h"
#include "backend/cuda/strategies.h"

namespace strew::cuda {
namespace {

using kernels::kLineThreads;
using kernels::kLineUnroll;
using kernels::kThreads;
using kernels::kWarp;

// In bytes. For a gather, the L1 cache does as well with a shorter line. Where lanes share their
// index, no wait for that hides a block's wait for its line.
constexpr int64_t kShortestLine = 2 << 10;
constexpr int64_t kShortestSharing = 12 << 10;

// A warp of a scatter needs a few entries for each thread to hide its waits.
constexpr int64_t kFewestEntries = 128;

// A count for each destination of a mean, and otherwise a bit, in a power of two of words.
int64_t mark_words(const ScatterPlan& plan) {
  const int64_t bound = plan.table.bound;
  return plan.options.reduce == Reduce::Mean
             ? bound
             : std::max<int64_t>(ceil_pow2(ceil_div(bound, 32)), kWarp);
}

int64_t line_bytes(const ScatterPlan& plan) {
  return plan.table.bound * gpu::total_size(plan) + mark_words(plan) * 4;
}

bool suits_scatter(const ScatterPlan& plan, const Limits& limits) {
  if (plan.table.padding) return false;  // Looking for it would slow every other call by 5%.
  // Shared memory has no atomic above 8 bytes. A line is cleared and read through, which far fewer
  // entries than destinations cannot repay, though a stage in global memory costs still more.
  const int64_t entries = plan.entries.extent;
  if (plan.needs_order() || gpu::total_size(plan) > 8 || entries < kWarp ||
      entries > INT32_MAX / 2 ||
      plan.table.bound >
          std::min<int64_t>((plan.is_staged() ? 32 : 8) * entries, limits.shared_bytes) ||
      plan.lanes.place_of(plan.entries) != 0 || line_bytes(plan) > limits.shared_bytes) {
    return false;
  }
  // Where plain atomics would do, they are faster for a short line, and for one that lies across
  // rows.
  if (!plan.is_staged() &&
      (entries < kFewestEntries ||
       std::abs(plan.table.stride) * size_of(plan.dtype()) >= gpu::kSectorBytes)) {
    return false;
  }
  // A line gets one block, so few lanes are worth it only while they take less time than a launch.
  return 2 * plan.lanes.count() >= limits.multiprocessors || entries <= kLineThreads * kLineUnroll;
}

}  // namespace

bool Strategies::gather_lines(const IndexPlan& plan, Queue& queue) const {
  const auto& operands = plan.lanes.operands;
  const int size = operands[kValues].size();
  const Limits& limits = queue.limits();
  const int64_t line_bytes = plan.table.bound * size;
  if (plan.table.stride != 1 || plan.entries.stride[kValues] != 1 ||
      line_bytes < (plan.index_lanes() < plan.lanes.count() ? kShortestSharing : kShortestLine) ||
      line_bytes + kWidestWord > limits.shared_bytes) {
    return false;
  }
  // Each entry would otherwise read a sector, and staging must at least halve that. Few lanes are
  // cut into parts, while each has several entries for an element of the line.
  const int64_t entries = plan.entries.extent;
  const int64_t lanes = plan.lanes.count();
  const int64_t parts = std::min({entries / ceil_div(2 * line_bytes, gpu::kSectorBytes),
                                  ceil_div(entries, 4 * plan.table.bound),
                                  ceil_div(int64_t{64} * limits.multiprocessors, lanes)});
  if (2 * lanes * parts < limits.multiprocessors) return false;

  const int64_t per_part = round_up(ceil_div(entries, parts), kWarp);
  kernels::GatherLinesArgs args{table_args(plan.table, queue), {}, entries, per_part};
  std::ranges::copy(plan.entries.stride, args.entry_stride);
  // However few lines fit in a multiprocessor, their blocks should fill it with threads.
  const int64_t threads =
      std::max(line_bytes / 128, std::min<int64_t>(per_part / kernels::kLineUnroll, kThreads));
  const Grid grid{.blocks = lanes,
                  .threads = static_cast<int>(std::clamp<int64_t>(
                      ceil_pow2(threads), int64_t{2} * kWarp, kernels::kMostThreads)),
                  .parts = static_cast<int>(ceil_div(entries, per_part)),
                  .shared_bytes = static_cast<int>(line_bytes + kWidestWord)};
  const kernels::GatherLines kernel{.type = bits_dtype(size), .index_type = operands[kIndex].dtype};
  queue.launch({kernel, grid, args, {plan.lanes, plan.entries, plan.table.reach()}});
  return true;
}

bool Strategies::scatter_lines(const ScatterPlan& plan, const Start& start, Queue& queue) const {
  if (!suits_scatter(plan, queue.limits())) return false;
  const Axis& entries = plan.entries;
  const int64_t members = std::clamp<int64_t>(
      ceil_pow2(ceil_div(std::max(entries.extent, plan.table.bound), kLineUnroll)), kWarp,
      kLineThreads);
  const int64_t teams = std::max<int64_t>(kThreads / members, 1);
  const Grid grid{.blocks = ceil_div(plan.lanes.count(), teams),
                  .threads = static_cast<int>(teams * members),
                  .shared_bytes = static_cast<int>(teams * line_bytes(plan))};

  kernels::ScatterLinesArgs args{.table = table_args(plan.table, queue),
                                 .values = gpu::value_args(plan),
                                 .entry_stride = {},
                                 .entries = static_cast<int>(entries.extent),
                                 .members_log2 = floor_log2(members),
                                 .mark_words = static_cast<int>(mark_words(plan))};
  std::ranges::copy(entries.stride, args.entry_stride);
  const kernels::ScatterLines kernel{.reduce = plan.options.reduce,
                                     .table_type = gpu::element_type(plan, kTable),
                                     .value_type = gpu::element_type(plan, kValues),
                                     .index_type = plan.lanes.operands[kIndex].dtype,
                                     .mean = plan.options.reduce == Reduce::Mean};
  start();
  queue.launch({kernel, grid, args, {plan.lanes, entries, plan.table.reach()}});
  return true;
}

}  // namespace strew::cuda
