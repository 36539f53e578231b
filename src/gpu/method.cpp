#include "gpu/method.h"

#include <numeric>

#include "plan/members.h"
#include "plan/staging.h"

namespace strew::gpu {
namespace {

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

// Whether wide totals for the whole table cost no more than a sort, which for more than a short
// list takes several launches.
bool staging_pays(const ScatterPlan& plan, int64_t short_list) {
  constexpr int64_t kBytesPerEntry = 32;
  const int64_t negligible = plan.entries.extent <= short_list ? 1 << 20 : 16 << 20;
  const int64_t cells = plan.lanes.count() * plan.table.bound;
  const int64_t bytes = std::max(Staging(plan).bytes(), cells * size_of(wide_dtype(plan.dtype())));
  return bytes <= negligible || bytes / kBytesPerEntry <= plan.index_lanes() * plan.entries.extent;
}

// The bits of a sum depend on these limits, which docs/semantics.md states.
bool sums_exactly(const ScatterPlan& plan) {
  constexpr int64_t kMostBins = (64 << 10) / (kExactWords * 4);
  constexpr int64_t kFewestEntries = 4097;
  return sums_one_list(plan) && !plan.constant && wide_dtype(plan.dtype()) == DType::Float32 &&
         plan.table.bound <= kMostBins && plan.entries.extent >= kFewestEntries;
}

}  // namespace

Method method_for(const ScatterPlan& plan, const Abilities& abilities) {
  if (plan.needs_order() || !abilities.has_atomic) {
    return sums_exactly(plan) ? Method::Exact : Method::Sorted;
  }
  const bool sorts = sorting_pays(plan, abilities.cache_bytes) ||
                     (plan.is_staged() && !staging_pays(plan, abilities.short_list));
  return sorts ? Method::Sorted : Method::Atomic;
}

bool sums_one_list(const ScatterPlan& plan) {
  return plan.sums() && !plan.alpha && plan.lanes.count() == 1 && !is_complex(plan.dtype());
}

int64_t exact_bytes(const ScatterPlan& plan) {
  return plan.table.bound * kExactWords * sizeof(i64);
}

}  // namespace strew::gpu
