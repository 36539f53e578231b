#include "backend/vulkan/bins.h"
#include "backend/vulkan/walks.h"

namespace strew::vulkan {
namespace {

// How long a workgroup lives, and how many destinations it sums privately.
struct Workgroup {
  int threads = kernels::kThreads;
  int64_t bins = 1;
  int64_t rounds = 1;
};

// Bins are worth more the longer a workgroup lives, and repay their clearing and emptying once it
// has a few steps for each. They come in two numbers, for few pipelines.
Workgroup workgroup_for(const ScatterPlan& plan, const gpu::KernelWalk& steps, int unroll,
                        const Limits& limits) {
  constexpr int64_t kWorkgroupsPerMultiprocessor = 8;
  constexpr int64_t kStepsPerBin = 4;
  constexpr int64_t kFewBins = 256;
  // Bounds the work of one thread, as a driver's watchdog wants.
  constexpr int64_t kMostRounds = 256;
  const int64_t at_once = kWorkgroupsPerMultiprocessor * limits.multiprocessors;
  const int64_t share = steps.walk.count() / (at_once * gpu::waves_for(plan, limits));
  if (!plan.sums() || is_far(steps) || share < kStepsPerBin * kFewBins) return {};

  const int64_t many = bin_room(limits) / (4 + bin_size(plan));
  Workgroup workgroup =
      share >= kStepsPerBin * many ? Workgroup{limits.threads, many} : Workgroup{.bins = kFewBins};
  workgroup.rounds = std::min(ceil_div(share, int64_t{workgroup.threads} * unroll), kMostRounds);
  return workgroup;
}

}  // namespace

// What atomics.glsl can reduce. A loop of swaps for the rest would collapse on equal indices, and
// might never end on a GPU that promises no forward progress.
bool Strategies::has_atomic(const ScatterPlan& plan, const Limits& limits) const {
  // A GPU stores an aligned word as one. An emulation stores its parts, which duplicates could mix.
  if (plan.options.reduce == Reduce::Set) {
    return !limits.is_emulated || plan.constant || size_of(plan.dtype()) <= 4;
  }
  const DType wide = wide_dtype(plan.dtype());
  if (plan.sums() && wide == DType::Float64) return limits.has_float64_atomics;
  if (plan.options.reduce == Reduce::Prod || variant_for(plan, limits) == Variant::Float64)
    return false;
  if (!plan.sums()) return size_of(wide) == 4;
  return is_integral(wide) || (wide == DType::Float32 && limits.has_float_atomics);
}

void Strategies::scatter_atomic(const ScatterPlan& plan, gpu::Window window, Queue& queue) const {
  const WordPlan whole = gpu::flattened(plan);
  const auto& operands = whole.walk.operands;
  const AtomicTable table(plan, operands[kTable].dtype, whole.table);
  const int unroll = queue.limits().unroll_for(operands[kValues].size());
  for_each_launch(whole.walk, queue, [&](const Walk& walk) {
    const gpu::KernelWalk steps{walk, whole.table.reach(window.size)};
    const auto [threads, bins, rounds] = workgroup_for(plan, steps, unroll, queue.limits());
    const kernels::ScatterAtomic kernel{.reduce = plan.options.reduce,
                                        .table_type = table.dtype,
                                        .value_type = operands[kValues].dtype,
                                        .index_type = operands[kIndex].dtype,
                                        .is_constant = plan.constant.has_value(),
                                        .scales = plan.alpha.has_value(),
                                        .counting = only_counts(plan),
                                        .may_crowd = plan.sums() && plan.row_width() == 1,
                                        .bins = bins,
                                        .unroll = unroll,
                                        .lenient = plan.table.is_lenient(),
                                        .variant = atomic_variant(plan)};
    const Grid grid{.blocks = ceil_div(walk.count(), rounds * unroll * threads),
                    .threads = threads,
                    .depth = rounds * unroll};
    const kernels::ScatterArgs args{table_args(table.axis, window, queue), gpu::value_args(plan),
                                    static_cast<u32>(rounds), gpu::band_stride(plan)};
    queue.launch({kernel, grid, args, steps});
  });
}

}  // namespace strew::vulkan
