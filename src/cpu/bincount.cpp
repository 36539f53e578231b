#include <mutex>

#include "cpu/backend.h"
#include "cpu/families.h"
#include "cpu/indices.h"
#include "cpu/threads.h"

namespace strew::cpu {

int64_t largest(const Walk& list, const Stream& stream) {
  const Operand x = list.operands[0];
  const Axis axis = list.axes[0];
  std::mutex mutex;
  uint64_t result = 0;
  parallel_for(stream, axis.extent, axis.extent, [&](Range range) {
    uint64_t most = 0;
    for_each_integer(x, axis.stride[0], range.begin, range.end,
                     [&](int64_t /*position*/, uint64_t value) { most = std::max(most, value); });
    const std::lock_guard lock(mutex);
    result = std::max(result, most);
  });
  return static_cast<int64_t>(result);
}

bool bincount_private(const ScatterPlan& plan, const Start& start, const Stream& stream) {
  if (!plan.constant || plan.dtype() != DType::Int64 || plan.options.reduce != Reduce::Sum ||
      plan.is_staged() || plan.lanes.count() != 1) {
    return false;
  }
  // A table is cleared and merged, so it should see several entries for each bin. It is padded by
  // a cache line against false sharing.
  const int64_t entries = plan.entries.extent;
  const int64_t bins = plan.table.bound;
  const int64_t pitch = bins + 8;
  const int tasks = task_count(stream, std::min(entries / 4, kScratchLimit / 8) / pitch, entries);
  if (tasks == 1) return false;

  const Scratch tables(tasks * pitch * 8, stream, backend());
  start();
  const IndexReader reader(plan.lanes, plan.table);
  run_tasks(stream, tasks, [&](int task) {
    i64* counts = tables.data<i64>() + task * pitch;
    std::fill_n(counts, bins, 0);
    const Range range = share_of(entries, task, tasks);
    IndexBlock block;
    for (int64_t first = range.begin; first < range.end; first += kBlock) {
      const int64_t count = std::min(kBlock, range.end - first);
      reader.read(block, advanced({}, plan.entries, first), plan.entries, count);
      for (int64_t i = 0; i < count; ++i) ++counts[block[i]];
    }
  });

  const auto weight = plan.constant->as<i64>();
  auto* const out = static_cast<i64*>(plan.lanes.operands[kTable].at());
  parallel_for(stream, bins, bins * tasks, [&](Range range) {
    for (int64_t bin = range.begin; bin < range.end; ++bin) {
      i64 count = 0;
      for (int task = 0; task < tasks; ++task) count += tables.data<i64>()[task * pitch + bin];
      i64& total = out[bin * plan.table.stride];
      total = Sum::apply(total, Prod::apply(count, weight));
    }
  });
  return true;
}

}  // namespace strew::cpu
