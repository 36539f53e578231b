// Gathers and scatters whose lines of the table pass through shared memory.
#include "backend/vulkan/strategies.h"

namespace strew::vulkan {
namespace {

// In elements. The first cache does as well for a shorter line.
constexpr int64_t kShortestLine = 2048;
// The entries that a thread holds, and the elements of a window for each thread.
constexpr int kHeld = 16;
constexpr int kStaged = 8;

int threads_for(int64_t entries, const Limits& limits) {
  return static_cast<int>(
      std::clamp<int64_t>(ceil_pow2(ceil_div(entries, kHeld)), kernels::kThreads, limits.threads));
}

// An entry would otherwise move a sector, and passing through the line must at least halve that.
bool suits_lines(const IndexPlan& plan, const Limits& limits) {
  const int64_t entries = plan.entries.extent;
  const int64_t held = std::min<int64_t>(entries, kHeld * threads_for(entries, limits));
  return plan.lanes.operands[kValues].size() <= 4 && plan.table.stride == 1 &&
         plan.entries.stride[kValues] == 1 && plan.table.bound >= kShortestLine &&
         plan.table.bound <= 4 * held && entries <= kMostSteps &&
         2 * plan.lanes.count() >= limits.multiprocessors;
}

template <typename Kernel>
void launch_lines(const IndexPlan& plan, Queue& queue) {
  const auto& operands = plan.lanes.operands;
  const int size = operands[kValues].size();
  const int threads = threads_for(plan.entries.extent, queue.limits());
  // A scatter's marks take a bit for each word.
  const int64_t window =
      std::min<int64_t>(threads * kStaged, floor_pow2(queue.limits().shared_bytes / 5));
  kernels::LinesArgs args{table_args(plan.table, queue),
                          {},
                          static_cast<uint32_t>(plan.entries.extent),
                          static_cast<uint32_t>(ceil_div(plan.entries.extent, kHeld * threads))};
  for (int k = 0; k < kOperands; ++k) args.pitch[k] = plan.entries.stride[k] * operands[k].size();
  const Kernel kernel{{.size = size,
                       .index_type = operands[kIndex].dtype,
                       .held = kHeld,
                       .window = window,
                       .lenient = plan.table.is_lenient()}};
  for_each_launch(plan.lanes, queue, [&](const Walk& lanes) {
    const Grid grid{.blocks = lanes.count(),
                    .threads = threads,
                    .parts = static_cast<int>(args.parts),
                    .depth = kHeld + plan.table.bound / threads};
    queue.launch({kernel, grid, args, {lanes, plan.entries}});
  });
}

}  // namespace

bool Strategies::gather_lines(const IndexPlan& plan, Queue& queue) const {
  if (!suits_lines(plan, queue.limits())) return false;
  launch_lines<kernels::GatherLines>(plan, queue);
  return true;
}

bool Strategies::scatter_lines(const ScatterPlan& plan, const Start& start, Queue& queue) const {
  if (!plan.moves_words() || plan.constant || plan.needs_order() ||
      plan.entries.extent > kHeld * queue.limits().threads || !suits_lines(plan, queue.limits())) {
    return false;
  }
  start();
  launch_lines<kernels::ScatterLines>(plan, queue);
  return true;
}

}  // namespace strew::vulkan
