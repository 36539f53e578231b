// Counting needs no values, and its counters can be half as wide as the result's.
#include "backend/cpu/index/scatter.h"
#include "backend/cpu/kernels/entries.h"
#include "backend/cpu/runtime/scratch.h"

namespace strew::cpu {
namespace {

// A table is cleared and merged, so it should see this many entries for each bin.
constexpr int64_t kEntriesPerCounter = 2;
// One table gains only by its size, which repays that much later.
constexpr int64_t kEntriesPerLoneCounter = 8;
constexpr int64_t kShortList = 256;

void count_part(const ScatterPlan& plan, Range part, std::byte* table, int64_t replica_pitch) {
  const DType dtype = plan.lanes.operands[kIndex].dtype;
  const bool widens = dtype != DType::UInt8 && dtype != DType::Int32 && dtype != DType::Int64;
  const EntryKernel kernel = count_kernel(widens ? DType::Int64 : dtype);
  const IndexReader reader(plan.lanes, plan.table);
  IndexBlock block;
  const int64_t batch = widens ? kBlock : part.size();
  for (int64_t first = part.begin; first < part.end; first += batch) {
    const Offsets at = advanced({}, plan.entries, first);
    const Shape2d shape{std::min(batch, part.end - first)};
    if (widens) reader.read_unchecked(block, at, plan.entries, shape.columns);
    const View2d index = widens ? dense_view(&block, sizeof(int64_t), shape.columns)
                                : view_of(plan.lanes, kIndex, at, plan.entries, kUnitAxis);
    const Entries entries{shape, {}, index, {table}, plan.table, sizeof(u32), replica_pitch};
    if (!kernel(entries)) reader.check(at, plan.entries, kUnitAxis, shape);
  }
}

}  // namespace

bool bincount_private(const ScatterPlan& plan, const Start& start, const Stream& stream) {
  const int64_t entries = plan.entries.extent;
  const int64_t bins = plan.table.bound;
  if (!plan.constant || plan.dtype() != DType::Int64 || plan.options.reduce != Reduce::Sum ||
      plan.is_staged() || plan.lanes.count() != 1 || entries < kShortList ||
      entries / kEntriesPerCounter < bins || bins > kScratchLimit || plan.table.has_gaps) {
    return false;
  }
  const int64_t pitch = table_bytes(bins, sizeof(u32));
  const int64_t room = scratch_budget(plan) / pitch;
  const int tasks = task_count(stream, std::min(entries / kEntriesPerCounter / bins, room),
                               entries * (kEntryCost / 2.0));
  const int64_t parts = std::max<int64_t>(tasks, ceil_div(entries, UINT32_MAX));
  if (parts > room) return false;
  const int replicas =
      parts * kReplicas <= room ? replicas_for(plan, entries / parts, sizeof(u32)) : 1;
  const bool is_cached = bins * int64_t{sizeof(i64)} <= limits().core_cache;
  if (parts * replicas == 1 && (is_cached || entries / kEntriesPerLoneCounter < bins)) return false;

  HostScratch tables(parts * replicas * pitch, stream);
  const Stream for_table = stream_for_table(plan, tasks, stream);
  start.run_on(for_table);
  const HostKernel kernel("bincount_private");
  run_jobs(stream, tasks, parts, [&](int64_t part) {
    std::byte* const own = tables.data() + part * replicas * pitch;
    std::memset(own, 0, replicas * pitch);
    count_part(plan, part_of(entries, part, parts), own, replicas > 1 ? pitch : 0);
  });

  const auto weight = plan.constant->as<i64>();
  auto* const out = static_cast<i64*>(plan.lanes.operands[kTable].at());
  const View2d counters{tables.data(), sizeof(u32), pitch};
  parallel_for(for_table, bins, parts * replicas * pitch, [&](Range range) {
    for (int64_t first = range.begin; first < range.end; first += kBlock) {
      const int64_t count = std::min(kBlock, range.end - first);
      IndexBlock sums{};
      for (int64_t table = 0; table < parts * replicas; ++table) {
        const u32* const counts = counters.row<u32>(table) + first;
        for (int64_t i = 0; i < count; ++i) sums[i] += counts[i];
      }
      for (int64_t i = 0; i < count; ++i) {
        i64& total = out[(first + i) * plan.table.stride];
        total = Sum::apply(total, Prod::apply<i64>(sums[i], weight));
      }
    }
  });
  return true;
}

}  // namespace strew::cpu
