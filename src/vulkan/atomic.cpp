#include "vulkan/index_args.h"
#include "vulkan/strategies.h"
#include "vulkan/tune.h"

namespace strew::vulkan {
namespace {

// Bounds the work of one thread, as a driver's watchdog wants.
constexpr int64_t kMostRounds = 256;
// A bin repays its clearing and emptying once a workgroup has this many steps for it.
constexpr int64_t kStepsPerBin = 4;

}  // namespace

void scatter_atomic(const ScatterPlan& plan, Window window, Queue& queue) {
  if (window.size == plan.table.bound && bincount_shared(plan, queue)) return;

  const Limits& limits = queue.limits();
  const WordPlan whole =
      plan.moves_words() ? plan_words(plan) : WordPlan{plan.flatten(), plan.table};
  const DType table = whole.walk.operands[kTable].dtype;
  const Operand values = whole.walk.operands[kValues];
  const int unroll = unroll_for(values.size(), limits);
  const bool counts = only_counts(plan);
  const bool may_crowd = plan.sums() && plan.row_width() == 1 && tune("CROWD", 1);
  const int bin_bytes = 4 + (counts ? 4 : size_of(table));

  for_each_launch(whole.walk, [&](const Walk& walk) {
    const Steps steps(walk, {{std::max<int64_t>(window.size, 1), {0, 0, whole.table.stride}}});
    // A workgroup's bins are worth more the longer it lives.
    const int64_t share = steps.count() / (tune("AWAVES", 8) * limits.cores);
    const int64_t most_bins = (std::min(limits.shared_bytes, 48 << 10) - 16) / bin_bytes;
    const bool has_bins =
        plan.sums() && !steps.is_far() && share >= kStepsPerBin * 256 && tune("BINS", 1);
    const int64_t bins = !has_bins ? 1 : (share >= kStepsPerBin * most_bins ? most_bins : 256);
    const int threads = bins == most_bins ? std::min<int>(limits.threads, tune("ATHREADS", 1024))
                                          : kernels::kUsualThreads;
    const int64_t rounds = has_bins ? std::min(ceil_div(share, threads * unroll), kMostRounds) : 1;

    const kernels::ScatterArgs args{table_args(whole.table, size_of(table), window, queue),
                                    value_args(plan), static_cast<uint32_t>(rounds)};
    launch(
        {"scatter_atomic",
         {plan.options.reduce, atomic_dtype(plan, table), values.dtype, walk.operands[kIndex].dtype,
          plan.constant.has_value(), plan.alpha.has_value(), counts, may_crowd, bins, unroll},
         atomic_variant(plan),
         threads},
        steps.workgroups(rounds * unroll, threads), args, &steps, queue);
  });
}

}  // namespace strew::vulkan
