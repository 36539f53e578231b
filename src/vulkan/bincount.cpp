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

// As many copies of `bins` as fit in `room`, as the entries can repay, and as there are banks.
kernels::ListArgs bin_args(const ScatterPlan& plan, Window window, const List& list, int64_t bins,
                           int64_t room, const Queue& queue) {
  constexpr int64_t kBanks = 32;
  kernels::ListArgs args{};
  args.table = table_args(plan.table, size_of(plan.dtype()), window, queue);
  args.values = value_args(plan);
  args.copies_log2 =
      floor_log2(std::clamp<int64_t>(std::min(room, list.share()) / bins, 1, kBanks));
  return args;
}

// Calls `first` with an empty record, and then searches `list`. If `first` returns true, the search
// is made only if the record holds a bad index by then, and otherwise gives nothing.
template <typename First>
std::optional<int64_t> search(const Walk& list, Queue& queue, const First& first) {
  Walk walk = list.pair(kPosition, 0);
  walk.operands[kValues] = {};
  int64_t workgroups = 0;
  for_each_launch(walk, [&](const Walk& piece) {
    workgroups += List(piece, false, queue.limits()).workgroups();
  });
  constexpr int64_t kRecordWords = sizeof(BadIndex) / sizeof(uint64_t);
  std::vector<uint64_t> found(kRecordWords + workgroups);
  const Scratch scratch = queue.scratch(std::ssize(found) * sizeof(uint64_t));
  fill(plan_fill(View(scratch.data(), DType::Int64, Layout({kRecordWords})), {}), queue);

  kernels::ListArgs args{};
  if (first(address_of(scratch.data()))) args.table.record = address_of(scratch.data());
  const uint64_t* answers = scratch.data<uint64_t>() + kRecordWords;
  for_each_launch(walk, [&](Walk piece) {
    piece.operands[kTable] = {answers, DType::Int64};
    const List part(piece, false, queue.limits());
    part.launch("bincount_largest", Variant::Plain, 0, 0, args, queue);
    answers += part.workgroups();
  });
  queue.download(found.data(), scratch.data(), found.size() * sizeof(uint64_t));
  if (args.table.record != 0 && found[0] == BadIndex::kEmpty) return std::nullopt;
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
  const int64_t bins = plan.table.reach().extent;
  const int64_t room = bin_room(queue.limits()) / bin_size(plan);
  if (bins > std::min(room, plan.entries.extent / kEntriesPerBin)) return false;

  for_each_launch(plan.flatten(), [&](const Walk& walk) {
    const List list(walk, !counts, queue.limits());
    list.launch("bincount_shared", atomic_variant(plan), atomic_dtype(plan, plan.dtype()), room,
                bin_args(plan, {0, plan.table.bound}, list, bins, room, queue), queue);
  });
  return true;
}

void bincount_exact(const ScatterPlan& plan, std::byte* scratch, Queue& queue) {
  const int64_t bound = plan.table.bound;
  fill(plan_fill(View(scratch, DType::UInt8, Layout({gpu::exact_bytes(plan)})), {}), queue);
  ScatterPlan sums = plan;
  sums.lanes.operands[kTable] = {scratch, DType::Int64};
  const Variant variant = variant_for(plan, queue.limits());
  const int64_t words = bin_room(queue.limits()) / 4;
  const int64_t size = ceil_div(bound, ceil_div(bound, words / kExactWords));
  for_each_launch(sums.flatten(), [&](const Walk& walk) {
    const List list(walk, true, queue.limits());
    for (int64_t start = 0; start < bound; start += size) {
      const Window window{start, std::min(size, bound - start)};
      list.launch("bincount_exact", variant, words, 0,
                  bin_args(plan, window, list, size * kExactWords, words, queue), queue);
    }
  });

  const kernels::RoundArgs args{address_of(scratch), address_of(plan.lanes.operands[kTable].at()),
                                plan.table.stride * size_of(DType::Float32), bound};
  launch({"bincount_round"}, ceil_div(bound, kernels::kUsualThreads), args, nullptr, queue);
}

}  // namespace strew::vulkan
