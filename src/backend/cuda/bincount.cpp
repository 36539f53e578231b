// The kernels that stream through one list.
#include "backend/cuda/kernels/index/declarations.h"
#include "backend/cuda/strategies.h"
#include "backend/cuda/walks.h"

namespace strew::cuda {
namespace {

// One block for each multiprocessor has 64 KB in flight. Very long lists get more, so that no
// block's 32-bit counter can overflow.
Grid list_grid(int64_t length, int count, const Limits& limits) {
  const int64_t round = int64_t{kernels::kMostThreads} * count;
  const int64_t busy = std::min<int64_t>(ceil_div(length, round), limits.multiprocessors);
  return {std::max(busy, ceil_div(length, INT32_MAX)), kernels::kMostThreads};
}

// The elements that a thread loads at once.
int slot_length(const ScatterPlan& plan) {
  const auto& operands = plan.lanes.operands;
  return kWidestWord /
         std::max(operands[kIndex].size(), plan.constant ? 1 : operands[kValues].size());
}

i64 constant_of(const ScatterPlan& plan) {
  const DType dtype = plan.lanes.operands[kValues].dtype;
  return convert_value(plan.constant.value_or(Value{}), dtype, DType::Int64).as<i64>();
}

// Gives each block as many copies of the bins as fit, and as its entries can repay.
template <typename Kernel>
void launch_on_bins(const Kernel& kernel, const ScatterPlan& plan, int bin_size, Queue& queue) {
  const int64_t entries = plan.entries.extent;
  const int64_t bins = plan.table.reach().extent;
  Grid grid = list_grid(entries, slot_length(plan), queue.limits());
  const int64_t room =
      std::min<int64_t>(queue.limits().shared_bytes, entries / grid.blocks * 4) / bin_size;
  const int64_t copies = floor_pow2(std::clamp<int64_t>(room / bins, 1, kernels::kWarp));
  grid.shared_bytes = static_cast<int>(bins * copies * bin_size);

  const kernels::BincountArgs args{table_args(plan.table, queue), constant_of(plan),
                                   floor_log2(copies)};
  queue.launch({kernel, grid, args, as_list(plan.flatten())});
}

}  // namespace

bool Strategies::bincount_shared(const ScatterPlan& plan, Queue& queue) const {
  const bool counts = plan.constant.has_value();
  if (counts && !is_integral(plan.dtype())) return false;
  const int bin_size = counts ? 4 : size_of(plan.dtype());
  if (plan.table.reach().extent > queue.limits().shared_bytes / bin_size) {
    return bincount_windows(plan, constant_of(plan), queue);
  }

  const auto& operands = plan.lanes.operands;
  const kernels::BincountShared kernel{.table_type = plan.dtype(),
                                       .weight_type = operands[counts ? kTable : kValues].dtype,
                                       .index_type = operands[kIndex].dtype,
                                       .count = slot_length(plan),
                                       .weighted = !counts};
  launch_on_bins(kernel, plan, bin_size, queue);
  return true;
}

void Strategies::bincount_exact(const ScatterPlan& plan, Queue& queue) const {
  const kernels::BincountExact kernel{.weight_type = plan.lanes.operands[kValues].dtype,
                                      .index_type = plan.lanes.operands[kIndex].dtype,
                                      .count = slot_length(plan)};
  launch_on_bins(kernel, plan, kernels::kExactWords * 4, queue);
}

void Strategies::bincount_largest(const Walk& list, u64* candidates, kernels::BadIndex* only_if,
                                  Queue& queue) const {
  const Operand x = list.operands[0];
  const int count = kWidestWord / x.size();
  Grid grid = list_grid(list.count(), count, queue.limits());
  grid.shared_bytes = (grid.threads / kernels::kWarp + 1) * int{sizeof(u64)};
  queue.launch({kernels::BincountLargest{.index_type = x.dtype, .count = count},
                grid,
                {candidates, only_if},
                as_list(list)});
}

}  // namespace strew::cuda
