#include "vulkan/bins.h"
#include "vulkan/index_args.h"
#include "vulkan/strategies.h"

namespace strew::vulkan {
namespace {

// How long a workgroup lives, and how many destinations it sums privately.
struct Workgroup {
  int threads = kernels::kUsualThreads;
  int64_t bins = 1;
  int64_t rounds = 1;
};

// Bins are worth more the longer a workgroup lives, and repay their clearing and emptying once it
// has a few steps for each. They come in two numbers, for few pipelines.
Workgroup workgroup_for(const ScatterPlan& plan, const Steps& steps, int unroll,
                        const Limits& limits) {
  constexpr int64_t kWorkgroupsPerCore = 8;
  constexpr int64_t kStepsPerBin = 4;
  constexpr int64_t kFewBins = 256;
  // Bounds the work of one thread, as a driver's watchdog wants.
  constexpr int64_t kMostRounds = 256;
  const int64_t share = steps.count() / (kWorkgroupsPerCore * limits.cores);
  if (!plan.sums() || steps.is_far() || share < kStepsPerBin * kFewBins) return {};

  const int64_t many = bin_room(limits) / (4 + bin_size(plan));
  Workgroup workgroup =
      share >= kStepsPerBin * many ? Workgroup{limits.threads, many} : Workgroup{.bins = kFewBins};
  workgroup.rounds = std::min(ceil_div(share, int64_t{workgroup.threads} * unroll), kMostRounds);
  return workgroup;
}

}  // namespace

void scatter_atomic(const ScatterPlan& plan, Window window, Queue& queue) {
  if (window.size == plan.table.bound && bincount_shared(plan, queue)) return;

  const WordPlan whole =
      plan.moves_words() ? plan_words(plan) : WordPlan{plan.flatten(), plan.table};
  const auto& operands = whole.walk.operands;
  const int unroll = unroll_for(operands[kValues].size(), queue.limits());
  const bool may_crowd = plan.sums() && plan.row_width() == 1;
  for_each_launch(whole.walk, [&](const Walk& walk) {
    const Steps steps(walk, {{std::max<int64_t>(window.size, 1), {0, 0, whole.table.stride}}});
    const auto [threads, bins, rounds] = workgroup_for(plan, steps, unroll, queue.limits());
    const kernels::ScatterArgs args{table_args(whole.table, operands[kTable].size(), window, queue),
                                    value_args(plan), static_cast<uint32_t>(rounds)};
    launch({"scatter_atomic",
            {plan.options.reduce, atomic_dtype(plan, operands[kTable].dtype),
             operands[kValues].dtype, operands[kIndex].dtype, plan.constant.has_value(),
             plan.alpha.has_value(), only_counts(plan), may_crowd, bins, unroll},
            atomic_variant(plan),
            threads,
            plan.table.padding.has_value()},
           steps.workgroups(rounds * unroll, threads), args, &steps, queue);
  });
}

}  // namespace strew::vulkan
