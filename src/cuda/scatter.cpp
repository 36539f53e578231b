// The choice of a scatter's strategy. A choice that affects repeatable bits never reads `Limits`.
#include <numeric>

#include "core/arithmetic.h"
#include "cuda/families.h"
#include "cuda/kernels/group_arguments.h"
#include "cuda/strategies.h"
#include "plan/staging.h"

namespace strew::cuda {
namespace {

enum class Method : uint8_t { Atomic, Exact, Sorted };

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

bool sorting_pays(const ScatterPlan& plan, const Limits& limits) {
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
      const bool cached = 2 * groups * totals <= limits.l2_bytes;
      return sorted < entries * totals * (cached ? kCachedAtomic : kUncachedAtomic);
  }
}

// Whether wide totals for the whole table cost no more than a sort, which for more than a tile
// takes several launches.
bool staging_pays(const ScatterPlan& plan) {
  constexpr int64_t kBytesPerEntry = 32;
  const int64_t negligible = plan.entries.extent <= kernels::kTile ? 1 << 20 : 16 << 20;
  const int64_t cells = plan.lanes.count() * plan.table.bound;
  const int64_t bytes = std::max(Staging(plan).bytes(), cells * size_of(wide_dtype(plan.dtype())));
  return bytes <= negligible || bytes / kBytesPerEntry <= plan.index_lanes() * plan.entries.extent;
}

Method method_for(const ScatterPlan& plan, const Limits& limits) {
  if (plan.needs_order()) return sums_exactly(plan) ? Method::Exact : Method::Sorted;
  const bool has_atomic = plan.options.reduce != Reduce::Prod || plan.dtype() != DType::Complex128;
  const bool sorts =
      !has_atomic || sorting_pays(plan, limits) || (plan.is_staged() && !staging_pays(plan));
  return sorts ? Method::Sorted : Method::Atomic;
}

// Every index is bad, so nothing is written, and any dtype will do to report it.
void report_index(const ScatterPlan& plan, Queue& queue) {
  ScatterPlan check{plan, {.reduce = Reduce::Sum}, Value{}};
  check.lanes.operands[kValues] = check.lanes.operands[kTable] = {nullptr, DType::Int64};
  scatter_atomic(check, {0, 0}, queue);
}

}  // namespace

void scatter(const ScatterPlan& plan, const Start& start, Queue& queue) {
  if (plan.table.bound == 0 || suits_lines(plan, queue.limits())) {
    start();
    plan.table.bound == 0 ? report_index(plan, queue) : scatter_lines(plan, queue);
    return;
  }

  const Method method = method_for(plan, queue.limits());
  const bool sorts = method == Method::Sorted;
  const bool stages = plan.is_staged() && (!sorts || plan.entries.extent > kChunk);
  const int64_t own_bytes = round_up(
      sorts ? sorted_bytes(plan) : (method == Method::Exact ? exact_bytes(plan) : 0), kWidestWord);
  const Scratch scratch = queue.scratch(own_bytes + (stages ? Staging(plan).bytes() : 0));
  start();

  const auto accumulate = [&](const ScatterPlan& part, Window window) {
    switch (method) {
      case Method::Atomic: return scatter_atomic(part, window, queue);
      case Method::Exact: return bincount_exact(part, scratch.data(), queue);
      case Method::Sorted: return scatter_sorted(part, window, scratch.data(), queue);
    }
  };
  if (stages) {
    scatter_staged(plan, std::cref(accumulate), scratch.data() + own_bytes, queue);
  } else {
    accumulate(plan, {0, plan.table.bound});
  }
}

}  // namespace strew::cuda
