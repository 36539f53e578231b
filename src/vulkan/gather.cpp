#include "gpu/slabs.h"
#include "vulkan/families.h"
#include "vulkan/index_args.h"
#include "vulkan/lines.h"

namespace strew::vulkan {

void gather(const IndexPlan& plan, Queue& queue) {
  if (gather_lines(plan, queue)) return;
  const WordPlan words = plan_words(plan);
  const int size = words.walk.operands[kValues].size();
  const int unroll = unroll_for(size, queue.limits());
  const auto gather_words = [&](const Walk& slab) {
    for_each_launch(slab, [&](const Walk& walk) {
      const Steps steps(walk, {words.table.reach()});
      launch({.name = "gather_words",
              .constants = {size, walk.operands[kIndex].dtype, unroll},
              .may_pad = words.table.padding.has_value()},
             steps.workgroups(unroll), table_args(words.table, size, queue), &steps, queue);
    });
  };
  gpu::for_each_slab(words, queue.limits().cache_bytes(), std::cref(gather_words));
}

}  // namespace strew::vulkan
