#include "backend/gpu/kernels/mask.h"

#include "backend/gpu/families.h"
#include "backend/gpu/index/arguments.h"
#include "core/fail.h"

namespace strew::gpu {
namespace {

// The kernels count in 32 bits, and take a mask in one launch.
constexpr int64_t kLongestMask = int64_t{1} << 30;

kernels::Stretches stretches_of(const MaskPlan& plan) {
  Walk mask = plan.walk.pair(kMask, kMask);
  mask.merge();
  return {.counts = reinterpret_cast<i64*>(plan.counts),
          .steps = plan.stretch(),
          .in_words = mask.axes.size() == 1 && mask.axes[0].stride[0] == 1 &&
                      mask.operands[0].address % kWidestWord == 0};
}

Grid grid_of(const MaskPlan& plan) {
  return {.blocks = plan.stretches(),
          .depth = (plan.stretch() + kMostStretches) / kernels::kThreads};
}

}  // namespace

void count(const MaskPlan& plan, Queue& queue) {
  if (plan.walk.count() > kLongestMask) {
    fail<UnsupportedError>("a mask of {} elements is more than a GPU's limit of 2^30",
                           plan.walk.count());
  }
  queue.launch({kernels::MaskCount{}, grid_of(plan), stretches_of(plan), {plan.walk}});
}

void compact(const CompactionPlan& plan, Queue& queue) {
  const int size = plan.list.size();
  const kernels::MaskCompact kernel{.type = bits_dtype(size),
                                    .unroll = queue.limits().unroll_for(size / 2),
                                    .lists_offsets = plan.job == Compaction::Locate,
                                    .scatters = plan.job == Compaction::Scatter};
  queue.launch({kernel,
                grid_of(plan),
                {stretches_of(plan), plan.list.at(), table_args(plan.along, queue)},
                {plan.walk}});
}

void masked_fill(const MaskedFillPlan& plan, Queue& queue) {
  const int unroll = queue.limits().unroll_for(1);
  const kernels::MaskFill kernel{.type = plan.walk.operands[kMasked].dtype, .unroll = unroll};
  for_each_launch(plan.walk, queue, [&](const Walk& walk) {
    queue.launch(
        {kernel, grid_for(walk, unroll), {plan.pattern.as<kernels::Bits>(), plan.value}, {walk}});
  });
}

}  // namespace strew::gpu
