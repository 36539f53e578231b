// The kernels that stream through one list.
#include <vector>

#include "gpu/method.h"
#include "plan/bad_index.h"
#include "vulkan/bins.h"
#include "vulkan/families.h"
#include "vulkan/list.h"
#include "vulkan/strategies.h"

namespace strew::vulkan {
namespace {

// Sums a list into bins of `cells` each, in windows that fit in `room`. A workgroup has as many
// copies of its window as fit, as its entries can repay, and as there are banks.
void launch_on_bins(const char* name, Variant variant, DType dtype, const ScatterPlan& plan,
                    int64_t cells, int64_t room, Queue& queue) {
  constexpr int64_t kBanks = 32;
  const int64_t bins = plan.table.reach().extent;
  const int64_t windows = ceil_div(bins, room / cells);
  const int64_t size = ceil_div(bins, windows);
  kernels::ListArgs args{};
  args.table = table_args(plan.table, size_of(plan.dtype()), {0, size}, queue);
  args.values = value_args(plan);
  for_each_launch(plan.flatten(), [&](const Walk& walk) {
    const List list(walk, !plan.constant, windows, queue.limits());
    const int64_t copies = std::min(room, list.share()) / (size * cells);
    args.copies_log2 = floor_log2(std::clamp<int64_t>(copies, 1, kBanks));
    list.launch(name, variant, room, dtype, args, queue);
  });
}

// Calls `first` with an empty record, and then searches `list`. If `first` returns true, the search
// is made only if the record holds a bad index by then, and otherwise gives nothing.
template <typename First>
std::optional<int64_t> search(const Walk& list, Queue& queue, const First& first) {
  Walk walk = list.pair(kPosition, 0);
  walk.operands[kValues] = {};
  int64_t workgroups = 0;
  for_each_launch(walk, [&](const Walk& piece) {
    workgroups += List(piece, false, 1, queue.limits()).workgroups();
  });
  constexpr int64_t kRecordWords = sizeof(BadIndex) / sizeof(uint64_t);
  std::vector<uint64_t> found(kRecordWords + workgroups);
  const Scratch scratch = queue.scratch(std::ssize(found) * sizeof(uint64_t));
  fill(plan_fill(View(scratch.data(), DType::Int64, Layout({kRecordWords})), {}), queue);

  kernels::ListArgs args{};
  args.table.record = address_of(scratch.data());
  const bool only_if_bad = first(args.table.record);
  const uint64_t* answers = scratch.data<uint64_t>() + kRecordWords;
  for_each_launch(walk, [&](Walk piece) {
    piece.operands[kTable] = {answers, DType::Int64};
    const List part(piece, false, 1, queue.limits());
    part.launch("bincount_largest", Variant::Plain, only_if_bad, 0, args, queue);
    answers += part.workgroups();
  });
  queue.download(found.data(), scratch.data(), found.size() * sizeof(uint64_t));
  if (only_if_bad && found[0] == BadIndex::kEmpty) return std::nullopt;
  return *std::max_element(found.begin() + kRecordWords, found.end());
}

}  // namespace

int64_t largest(const Walk& list, Queue& queue) {
  return *search(list, queue, [](uint64_t /*record*/) { return false; });
}

std::optional<int64_t> try_scatter(const ScatterPlan& plan, const Start& start, Queue& queue) {
  return search(index_list(plan.flatten()), queue, [&](uint64_t record) {
    queue.set_record(record);
    scatter(plan, start, queue);
    return true;
  });
}

bool bincount_shared(const ScatterPlan& plan, Queue& queue) {
  const bool counts = only_counts(plan);
  if (!gpu::sums_one_list(plan) || (plan.constant && !counts)) return false;
  // Every workgroup clears and reads every bin, which only many more entries than bins can repay.
  constexpr int64_t kEntriesPerBin = 16;
  // Each window reads the list again, and an atomic costs as much as reading this from the cache.
  constexpr int64_t kBytesPerAtomic = 32;
  const auto& operands = plan.lanes.operands;
  const int entry_bytes =
      std::max(operands[kIndex].size() + (counts ? 0 : operands[kValues].size()), 4);
  const int64_t room = bin_room(queue.limits()) / bin_size(plan);
  const int64_t most =
      std::min(kBytesPerAtomic / entry_bytes * room, plan.entries.extent / kEntriesPerBin);
  if (plan.table.reach().extent > most) return false;
  launch_on_bins("bincount_shared", atomic_variant(plan), atomic_dtype(plan, plan.dtype()), plan, 1,
                 room, queue);
  return true;
}

void bincount_exact(const ScatterPlan& plan, std::byte* scratch, Queue& queue) {
  const int64_t bound = plan.table.bound;
  fill(plan_fill(View(scratch, DType::UInt8, Layout({gpu::exact_bytes(plan)})), {}), queue);
  ScatterPlan sums = plan;
  sums.lanes.operands[kTable] = {scratch, DType::Int64};
  launch_on_bins("bincount_exact", variant_for(plan, queue.limits()), DType::Int64, sums,
                 kExactWords, bin_room(queue.limits()) / 4, queue);

  const kernels::RoundArgs args{address_of(scratch), address_of(plan.lanes.operands[kTable].at()),
                                plan.table.stride * size_of(DType::Float32), bound};
  launch({"bincount_round"}, ceil_div(bound, kernels::kUsualThreads), args, nullptr, queue);
}

}  // namespace strew::vulkan
