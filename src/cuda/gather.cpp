#include "core/arithmetic.h"
#include "cuda/families.h"
#include "cuda/index_args.h"
#include "cuda/steps.h"
#include "gpu/slabs.h"

namespace strew::cuda {
namespace {

using kernels::kThreads;
using kernels::kWarp;

// The L1 cache does as well for a line of fewer elements.
constexpr int64_t kShortestLine = 512;

void gather_words(const Walk& walk, const TableAxis& table, Queue& queue) {
  const int size = walk.operands[kValues].size();
  const Steps steps(walk, table.reach());
  const kernels::TableArgs args = table_args(table, queue);
  queue.launch({"gather_words", {bits_dtype(size), walk.operands[kIndex].dtype, steps.type()}},
               steps.grid(kernels::unroll_for(size)), &args, steps.encoded());
}

// These two return whether they suit the plan.
bool gather_lines(const IndexPlan& plan, Queue& queue) {
  const auto& operands = plan.lanes.operands;
  const int size = operands[kValues].size();
  const Limits& limits = queue.limits();
  const int64_t line_bytes = plan.table.bound * size;
  if (plan.table.stride != 1 || plan.entries.stride[kValues] != 1 ||
      plan.table.bound < kShortestLine || line_bytes + kWidestWord > limits.shared_bytes) {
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
  const Steps steps(plan.lanes, plan.entries, plan.table.reach());
  queue.launch({"gather_lines", {bits_dtype(size), operands[kIndex].dtype, steps.type()}}, grid,
               &args, steps.encoded());
  return true;
}

// Only for words under four bytes: wider ones repay the offset arithmetic of gather_words.
bool gather_rows(WordPlan plan, Queue& queue) {
  Walk& walk = plan.walk;
  const int size = walk.operands[kValues].size();
  if (size >= 4 || !gpu::moves_rows(walk) || walk.axes[0].extent * size < kWidestWord ||
      !walk.is_packed(kValues)) {
    return false;
  }
  const kernels::Bounds bounds = bounds_of(walk, kTable, plan.table.reach());
  for (Axis& axis : walk.axes) {
    axis.stride[kValues] = 0;
    axis.stride[kTable] *= size;
  }
  walk.axes[0] = {walk.axes[0].extent * size, {1, 0, 1}};
  plan.table.stride *= size;

  const Steps steps(walk, plan.table.reach());
  const kernels::GatherRowsArgs args{table_args(plan.table, queue), bounds};
  const int64_t words = ceil_div(steps.count(), kWidestWord) + 1;
  queue.launch({"gather_rows", {walk.operands[kIndex].dtype, steps.type()}},
               {ceil_div(words, int64_t{kThreads} * kernels::kRowsUnroll)}, &args, steps.encoded());
  return true;
}

}  // namespace

void gather(const IndexPlan& plan, Queue& queue) {
  if (gather_lines(plan, queue)) return;
  const WordPlan words = plan_words(plan);
  if (gather_rows(words, queue)) return;
  const auto gather_slab = [&](const Walk& slab) { gather_words(slab, words.table, queue); };
  gpu::for_each_slab(words, queue.limits().l2_bytes, std::cref(gather_slab));
}

}  // namespace strew::cuda
