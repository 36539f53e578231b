// Small scatters that need whole totals. A launch costs the host more than these cost the GPU, so
// each block finds the duplicates among its own entries, and none waits for another.
#include "backend/cuda/kernels/groups/declarations.h"
#include "backend/cuda/kernels/index/declarations.h"
#include "backend/cuda/strategies.h"
#include "backend/gpu/groups/reduce.h"

namespace strew::cuda {
namespace {

using kernels::kMostThreads;
using kernels::kThreads;

// A plan's lanes, in steps of one pack.
struct Packs {
  Packs(const ScatterPlan& plan, const Walk& lanes)
      : walk(lanes), width(gpu::pack_width(plan, walk)) {
    walk.vectorise(width);
    walk.merge();
  }

  Walk walk;
  int width;
};

kernels::TotalConstants constants_for(const ScatterPlan& plan, int width) {
  return {.reduce = plan.options.reduce,
          .table_type = gpu::element_type(plan, kTable),
          .value_type = gpu::element_type(plan, kValues),
          .index_type = plan.lanes.operands[kIndex].dtype,
          .count = width};
}

kernels::EntryArgs entry_args(const ScatterPlan& plan, const Queue& queue) {
  kernels::EntryArgs args{gpu::table_args(plan.table, queue),
                          gpu::value_args(plan),
                          {},
                          static_cast<int>(plan.entries.extent)};
  std::ranges::copy(plan.entries.stride, args.stride);
  return args;
}

bool scatter_short(const ScatterPlan& plan, const Start& start, Queue& queue) {
  // So many comparisons of indices take as long as a launch, and so many as staging one pack.
  constexpr int64_t kPerLaunch = 1 << 22;
  constexpr int64_t kPerPack = 4;
  const int64_t entries = plan.entries.extent;
  if (entries > kernels::kShortLane) return false;
  const auto [lanes, width] = Packs(plan, plan.lanes);
  const int64_t steps = lanes.count() * entries;
  if (steps > INT32_MAX || steps * (entries - kPerPack) > kPerLaunch) return false;

  // The entries take their place among the lanes' axes, so that threads follow memory.
  int64_t faster = 1;
  for (int d = 0; d < lanes.place_of(plan.located()); ++d) faster *= lanes.axes[d].extent;
  start();
  queue.launch({kernels::ScatterShort{constants_for(plan, width)},
                {ceil_div(steps, kThreads)},
                {entry_args(plan, queue), static_cast<u32>(faster)},
                {lanes, plan.entries, plan.table.reach()}});
  return true;
}

bool scatter_owned(const ScatterPlan& plan, const Start& start, Queue& queue) {
  // Beyond these, a block's passes over the index and its waits for memory outlast a real sort.
  constexpr int64_t kMostEntries = int64_t{kernels::kOwnedEach} * kMostThreads;
  constexpr int64_t kMostSteps = 1 << 20;
  // A cache line of a row.
  constexpr int64_t kNarrowestSlab = 8;
  const Limits& limits = queue.limits();
  const int64_t entries = plan.entries.extent;
  if (entries > kMostEntries || plan.table.bound > kMostGroups) return false;
  const auto [lanes, width] = Packs(plan, gpu::sharing_axes_first(plan.lanes));
  if (lanes.count() > kMostSteps / entries) return false;

  // Slabs of columns come before owners, since a popular destination is all one owner's.
  const int64_t lists = plan.index_lanes();
  const int64_t packs = lanes.count() / lists;
  const int64_t list_bytes = round_up(entries * (sizeof(u32) + 2 * sizeof(u16)), kWidestWord);
  const int64_t piece_bytes = entries / kPiece * width * gpu::total_size(plan);
  const auto counter_bytes = [](int threads) {
    return threads / kernels::kWarp * kernels::kRadix * int{sizeof(u16)};
  };
  const int64_t room =
      limits.shared_bytes - list_bytes - counter_bytes(kMostThreads) - 2 * kernels::kBankBytes;
  if (room < piece_bytes) return false;
  const int64_t wanted = std::max(ceil_div(lanes.count(), limits.multiprocessors), kNarrowestSlab);
  const int64_t slab = std::min(ceil_pow2(std::min(wanted, packs)),
                                floor_pow2(room / std::max<int64_t>(piece_bytes, 1)));
  const int64_t slabs = ceil_div(packs, slab);
  const int64_t blocks = lists * slabs;
  const int64_t useful = std::min(plan.table.bound, ceil_div(entries, kernels::kWarp));
  const int64_t owners = std::clamp<int64_t>(limits.multiprocessors / blocks, 1, useful);
  const bool is_busy = std::max(entries / 4, entries / owners * slab) > kThreads;
  const bool is_wide =
      entries > kernels::kOwnedEach * kThreads || (is_busy && blocks <= limits.multiprocessors);
  const int threads = is_wide ? kMostThreads : kThreads;
  const int64_t shared_bytes = list_bytes + counter_bytes(threads) + slab * piece_bytes;
  const int64_t resident =
      std::min<int64_t>(kMostThreads / threads, limits.shared_bytes / shared_bytes);
  if (blocks > resident * limits.multiprocessors) return false;

  const Grid grid{.blocks = blocks,
                  .threads = threads,
                  .parts = static_cast<int>(owners),
                  .shared_bytes = static_cast<int>(shared_bytes)};
  start();
  queue.launch(
      {kernels::ScatterOwned{constants_for(plan, width)},
       grid,
       {entry_args(plan, queue), static_cast<u32>(packs), static_cast<u32>(slabs), floor_log2(slab),
        static_cast<i32>(list_bytes), floor_log2((plan.table.bound - 1) | 1) + 1},
       {lanes, plan.entries, plan.table.reach()}});
  return true;
}

}  // namespace

bool Strategies::scatter_at_once(const ScatterPlan& plan, bool would_sort, const Start& start,
                                 Queue& queue) const {
  // Atomics take fewer launches than a sort, and lose no time in long groups or in many lists.
  constexpr int64_t kLongGroup = 32;
  constexpr int64_t kMostIndices = 1 << 15;
  if (!queue.limits().saves_launches) return false;
  const int64_t entries = plan.entries.extent;
  const bool beats_atomics =
      entries / kLongGroup <= plan.table.bound && plan.index_lanes() <= kMostIndices / entries;
  return scatter_short(plan, start, queue) ||
         ((would_sort || beats_atomics) && scatter_owned(plan, start, queue));
}

}  // namespace strew::cuda
