#include "core/arithmetic.h"
#include "cuda/index_args.h"
#include "cuda/steps.h"
#include "cuda/strategies.h"

namespace strew::cuda {
namespace {

using kernels::kLineThreads;
using kernels::kLineUnroll;
using kernels::kWarp;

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

}  // namespace

bool suits_lines(const ScatterPlan& plan, const Limits& limits) {
  if (plan.table.padding) return false;  // Looking for it would slow every other call by 5%.
  // Shared memory has no atomic above 8 bytes. A line is cleared and read through, which far fewer
  // entries than destinations cannot repay.
  const int64_t entries = plan.entries.extent;
  if (plan.needs_order() || gpu::total_size(plan) > 8 || entries < kWarp ||
      entries > INT32_MAX / 2 ||
      plan.table.bound > std::min<int64_t>(8 * entries, limits.shared_bytes) ||
      plan.lanes.place_of(plan.entries) != 0 || line_bytes(plan) > limits.shared_bytes) {
    return false;
  }
  // A line gets one block, so few lanes are worth it only while they take less time than a launch.
  return 2 * plan.lanes.count() >= limits.multiprocessors || entries <= kLineThreads * kLineUnroll;
}

void scatter_lines(const ScatterPlan& plan, Queue& queue) {
  const Axis& entries = plan.entries;
  const int64_t members = std::clamp<int64_t>(
      ceil_pow2(ceil_div(std::max(entries.extent, plan.table.bound), kLineUnroll)), kWarp,
      kLineThreads);
  const int64_t teams = std::max<int64_t>(kernels::kThreads / members, 1);
  const Grid grid{.blocks = ceil_div(plan.lanes.count(), teams),
                  .threads = static_cast<int>(teams * members),
                  .shared_bytes = static_cast<int>(teams * line_bytes(plan))};

  kernels::LinesArgs args{.table = table_args(plan.table, queue),
                          .values = value_args(plan),
                          .entry_stride = {},
                          .entries = static_cast<int>(entries.extent),
                          .members_log2 = floor_log2(members),
                          .mark_words = static_cast<int>(mark_words(plan)),
                          .include_self = plan.options.include_self};
  std::ranges::copy(entries.stride, args.entry_stride);
  const Steps steps(plan.lanes, entries, plan.table.reach());
  queue.launch(
      {"scatter_lines",
       {plan.options.reduce, gpu::element_type(plan, kTable), gpu::element_type(plan, kValues),
        plan.lanes.operands[kIndex].dtype, plan.options.reduce == Reduce::Mean, steps.type()}},
      grid, &args, steps.encoded());
}

}  // namespace strew::cuda
