#include "backend/gpu/index/method.h"

#include <numeric>

namespace strew::gpu {
namespace {

// What any scatter may take, however short its index.
constexpr int64_t kFreeScratch = 16 << 20;

// Costs are in the bytes that memory moves in the same time, as measured on an H100.
constexpr double kSortLaunches = 100e6;
constexpr double kSortPerEntry = 96;
// Memory is read in no smaller stretches.
constexpr double kLeastPerRow = 64;
// The instructions for each pack of a row, which outlast the memory where packs are narrow.
constexpr double kPerPackRead = 6;
constexpr double kPerPackSettled = 26;
// For each byte of a total. Beyond the L2 cache, an atomic reads and writes memory too.
constexpr double kStore = 2;
constexpr double kCachedAtomic = 1.75;
constexpr double kUncachedAtomic = 3;
// A product has no atomic, and a loop of swaps collapses when indices are equal.
constexpr double kSwap = 12;

bool sorting_pays(const ScatterPlan& plan, int64_t cache_bytes) {
  const int64_t width = plan.row_width();
  const int64_t bytes = width * size_of(plan.dtype());
  const int64_t packs = bytes / std::gcd(bytes, kWidestWord);
  const int64_t rows = plan.lanes.count() / width;
  const double entries = static_cast<double>(rows) * plan.entries.extent;
  const double groups = static_cast<double>(rows) * std::min(plan.entries.extent, plan.table.bound);
  const double row = std::max<double>(bytes, kLeastPerRow);
  const double sorted = kSortLaunches +
                        entries * (kSortPerEntry + std::max(row, packs * kPerPackRead)) +
                        groups * std::max(2 * row, packs * kPerPackSettled);

  const double totals = width * size_of(wide_dtype(plan.dtype()));
  switch (plan.options.reduce) {
    case Reduce::Set: return sorted < entries * bytes * kStore;
    case Reduce::Prod: return sorted < entries * std::max(totals, kLeastPerRow / 2) * kSwap;
    default:
      const bool cached = 2 * groups * totals <= cache_bytes;
      return sorted < entries * totals * (cached ? kCachedAtomic : kUncachedAtomic);
  }
}

// Whether wide totals for the whole table cost no more than a sort, which for more than a few
// short lists takes several launches.
bool staging_pays(const ScatterPlan& plan, int64_t short_list) {
  constexpr int64_t kBytesPerEntry = 32;
  constexpr int64_t kFewLists = 8;
  if (plan.table.has_gaps) return false;
  const int64_t entries = plan.entries.extent;
  const bool is_short =
      entries <= short_list && plan.index_lanes() * entries <= kFewLists * short_list;
  const int64_t negligible = is_short ? 1 << 20 : kFreeScratch;
  const int64_t cells = plan.lanes.count() * plan.table.bound;
  const int64_t bytes = std::max(Staging(plan).bytes(), cells * size_of(wide_dtype(plan.dtype())));
  return bytes <= negligible || bytes / kBytesPerEntry <= plan.index_lanes() * entries;
}

// The bits of a sum depend on these limits, which docs/semantics.md states.
bool sums_exactly(const ScatterPlan& plan) {
  constexpr int64_t kMostBins = (64 << 10) / (kernels::kExactWords * 4);
  constexpr int64_t kFewestEntries = 4097;
  return sums_one_list(plan) && plan.has_own_bound && !plan.constant &&
         wide_dtype(plan.dtype()) == DType::Float32 && plan.table.bound <= kMostBins &&
         plan.entries.extent >= kFewestEntries;
}

// The same holds for these. Each cell's bands must be cleared, and stay in the cache. A row of up
// to 3 has one axis in any layout. Wider ones would gain too, but their bits would follow it.
bool sums_in_bands(const ScatterPlan& plan) {
  constexpr int64_t kFewestEntries = 1 << 18;
  // They cannot overflow a band.
  constexpr int64_t kMostEntries = 1 << 27;
  constexpr int64_t kMostCells = 1 << 21;
  constexpr int64_t kEntriesPerCell = 8;
  const int64_t widest = plan.promises_order ? 1 : 3;
  const int64_t entries = plan.entries.extent;
  const int64_t lanes = plan.lanes.count();
  const DType values = plan.lanes.operands[kValues].dtype;
  return plan.sums() && !plan.alpha && !plan.constant && plan.has_own_bound &&
         wide_dtype(plan.dtype()) == DType::Float32 && wide_dtype(values) == DType::Float32 &&
         lanes <= widest && entries >= kFewestEntries && entries <= kMostEntries &&
         plan.table.bound <= std::min(kMostCells, entries / kEntriesPerCell) / lanes;
}

}  // namespace

Method method_for(const ScatterPlan& plan, const Queue& queue) {
  if (plan.needs_order() || !queue.strategies().has_atomic(plan, queue.limits())) {
    if (sums_exactly(plan)) return Method::Exact;
    return sums_in_bands(plan) ? Method::Banded : Method::Sorted;
  }
  const Tuning& tuning = queue.strategies().tuning;
  const bool sorts =
      sorting_pays(plan, tuning.caches_atomics ? queue.limits().cache_bytes : 0) ||
      (plan.is_staged() && !needs_only_blanks(plan) && !staging_pays(plan, tuning.short_list));
  return sorts ? Method::Sorted : Method::Atomic;
}

bool sums_one_list(const ScatterPlan& plan) {
  return plan.sums() && !plan.alpha && plan.lanes.count() == 1 && !is_complex(plan.dtype()) &&
         !plan.table.has_gaps;
}

bool needs_only_blanks(const ScatterPlan& plan) {
  return !plan.options.include_self && plan.options.reduce != Reduce::Mean &&
         wide_dtype(plan.dtype()) == plan.dtype() && !is_complex(plan.dtype());
}

bool pads_rows(const ScatterPlan& plan, const Limits& limits) {
  // These repay a stage that the plan would not otherwise have.
  constexpr int64_t kFewestEntries = 1 << 21;
  constexpr int64_t kEntriesPerRow = 8;
  const int pack = limits.floats_per_atomic();
  const int64_t entries = plan.entries.extent;
  const int64_t bound = plan.table.bound;
  return plan.lanes.count() == pack - 1 && plan.row_width() == pack - 1 && plan.sums() &&
         wide_dtype(plan.dtype()) == DType::Float32 && !plan.table.has_gaps &&
         plan.lanes.place_of(plan.table.reach()) == 1 && plan.lanes.place_of(plan.located()) == 1 &&
         bound <= std::min(limits.cache_bytes / 2, kFreeScratch) / (pack * int{sizeof(float)}) &&
         (plan.is_staged() || (entries >= kFewestEntries && bound <= entries / kEntriesPerRow));
}

}  // namespace strew::gpu
