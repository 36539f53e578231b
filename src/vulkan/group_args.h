// The arguments that kernels on sorted members share.
#pragma once

#include "gpu/sorting.h"
#include "vulkan/steps.h"

namespace strew::vulkan {

/// For a walk of `steps` packs.
inline kernels::PieceArgs piece_args(const gpu::Level& level, const gpu::Level& next, int64_t steps,
                                     int64_t groups, const Queue& queue) {
  const auto encode = [](const gpu::Level& each) {
    return kernels::Level{address_of(each.members), address_of(each.totals), each.count};
  };
  const int64_t span = gpu::span_for(steps, level.count, queue.limits().cores);
  return {encode(level), encode(next), static_cast<u32>(span), UINT32_MAX,
          static_cast<u32>(groups)};
}

inline int64_t workgroups_for(const kernels::PieceArgs& args, const Steps& steps) {
  return ceil_div(steps.count() * ceil_div(args.level.count, args.span), kernels::kUsualThreads);
}

}  // namespace strew::vulkan
