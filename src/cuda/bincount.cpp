// The kernels that stream through one list.
#include "core/arithmetic.h"
#include "cuda/families.h"
#include "cuda/index_args.h"
#include "cuda/steps.h"
#include "cuda/strategies.h"
#include "gpu/method.h"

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

// Gives each block as many copies of the bins as fit, and as its entries can repay.
void launch_on_bins(const KernelId& kernel, const ScatterPlan& plan, int bin_size, Queue& queue) {
  const int64_t entries = plan.entries.extent;
  const int64_t bins = plan.table.reach().extent;
  Grid grid = list_grid(entries, slot_length(plan), queue.limits());
  const int64_t room =
      std::min<int64_t>(queue.limits().shared_bytes, entries / grid.blocks * 4) / bin_size;
  const int64_t copies = floor_pow2(std::clamp<int64_t>(room / bins, 1, kernels::kWarp));
  grid.shared_bytes = static_cast<int>(bins * copies * bin_size);

  const Value constant = convert_value(plan.constant.value_or(Value{}),
                                       plan.lanes.operands[kValues].dtype, DType::Int64);
  const kernels::BincountArgs args{table_args(plan.table, queue), constant.as<i64>(),
                                   floor_log2(copies)};
  queue.launch(kernel, grid, &args, Steps(plan.flatten()).encoded());
}

// What a search leaves on the device.
struct Search {
  BadIndex record;
  int64_t largest;
};

// Calls `first` with an empty record, and then searches `list`. If `first` returns the record, the
// search is made only if that holds a bad index by then.
template <typename First>
Search search(const Walk& list, Queue& queue, const First& first) {
  const Scratch scratch = queue.scratch(sizeof(Search));
  auto* const device = scratch.data<Search>();
  queue.set_bytes(device, 0, sizeof(Search));
  const kernels::LargestArgs args{reinterpret_cast<u64*>(&device->largest), first(device->record)};
  const Operand x = list.operands[0];
  const int count = kWidestWord / x.size();
  Grid grid = list_grid(list.count(), count, queue.limits());
  grid.shared_bytes = (grid.threads / kernels::kWarp + 1) * int{sizeof(u64)};
  queue.launch({"bincount_largest", {x.dtype, count}}, grid, &args, Steps(list).encoded());
  Search host{};
  queue.copy_bytes(&host, device, sizeof(Search));
  queue.wait();
  return host;
}

}  // namespace

int64_t largest(const Walk& list, Queue& queue) {
  return search(list, queue, [](BadIndex& /*record*/) { return nullptr; }).largest;
}

std::optional<int64_t> try_scatter(const ScatterPlan& plan, const Start& start, Queue& queue) {
  const Search found = search(index_list(plan.flatten()), queue, [&](BadIndex& record) {
    queue.set_record(&record);
    scatter(plan, start, queue);
    return &record;
  });
  if (found.record.state == BadIndex::kEmpty) return std::nullopt;
  return found.largest;
}

bool bincount_shared(const ScatterPlan& plan, Queue& queue) {
  const bool counts = plan.constant.has_value();
  if (!gpu::sums_one_list(plan) || (counts && !is_integral(plan.dtype()))) return false;
  // Every block clears and reads every bin, which only many more entries than bins can repay.
  constexpr int64_t kEntriesPerBin = 16;
  const int bin_size = counts ? 4 : size_of(plan.dtype());
  const int64_t room = queue.limits().shared_bytes / bin_size;
  if (plan.table.reach().extent > std::min(room, plan.entries.extent / kEntriesPerBin))
    return false;

  const auto& operands = plan.lanes.operands;
  const TemplateArgument weight = counts ? TemplateArgument("void") : operands[kValues].dtype;
  launch_on_bins(
      {"bincount_shared", {plan.dtype(), weight, operands[kIndex].dtype, slot_length(plan)}}, plan,
      bin_size, queue);
  return true;
}

void bincount_exact(const ScatterPlan& plan, std::byte* scratch, Queue& queue) {
  const auto& operands = plan.lanes.operands;
  ScatterPlan sums = plan;
  sums.lanes.operands[kTable] = {scratch, DType::Int64};
  queue.set_bytes(scratch, 0, gpu::exact_bytes(plan));
  launch_on_bins(
      {"bincount_exact", {operands[kValues].dtype, operands[kIndex].dtype, slot_length(plan)}},
      sums, kExactWords * 4, queue);

  const kernels::RoundArgs args{reinterpret_cast<i64*>(scratch),
                                static_cast<float*>(operands[kTable].at()), plan.table.stride,
                                plan.table.bound};
  queue.launch({"bincount_round", {}}, {ceil_div(args.bins, kernels::kThreads)}, &args, {});
}

}  // namespace strew::cuda
