#include "backend/cuda/strategies.h"
#include "backend/gpu/groups/reduce.h"

namespace strew::cuda {

bool Strategies::reduce_bags(const BagPlan& plan, Queue& queue) const {
  // A thread gets through about so many rows while the launches of a grouping are made.
  constexpr int64_t kLongestMean = 256;
  if (plan.entries / plan.bags > kLongestMean || std::max(plan.entries, plan.bags) > INT32_MAX)
    return false;
  Walk walk = plan.columns;
  const int64_t width = walk.count();
  const int count =
      std::min(gpu::kWidestTotals, walk.widest_vector({kValues, kTable}, plan.source.stride));
  walk.vectorise(count);
  walk.axes[0].stride[kernels::kPack] = 1;
  walk.axes.push_back({plan.bags, {0, 1, width}});
  walk.merge();

  kernels::BagArgs args{.rows = gpu::row_list(plan.rows, plan.source, queue),
                        .offsets = gpu::row_list(plan.offsets, {plan.bags, 0, nullptr, 0}, queue),
                        .weights = plan.weights.at(0),
                        .weights_stride = plan.weights.stride,
                        .labels = plan.labels,
                        .sizes = plan.sizes,
                        .winners = plan.winners,
                        .entries = static_cast<u32>(plan.entries),
                        .packs = width / count,
                        .has_last_offset = plan.has_last_offset,
                        .mean = plan.reduce == Reduce::Mean};
  args.offsets.source.op = "embedding_bag's offsets";
  const kernels::ReduceBags kernel{.reduce = plan.reduce,
                                   .type = plan.dtype(),
                                   .index_type = plan.rows.data.dtype,
                                   .count = count,
                                   .weighs = static_cast<bool>(plan.weights)};
  queue.launch({kernel, gpu::grid_for(walk, 1), args, {walk}});
  return true;
}

}  // namespace strew::cuda
