#include "vulkan/families.h"
#include "vulkan/index_args.h"
#include "vulkan/tune.h"

namespace strew::vulkan {

void gather(const IndexPlan& plan, Queue& queue) {
  const WordPlan words = plan_words(plan);
  const int size = words.walk.operands[kValues].size();
  const int unroll = tune("GUNROLL", unroll_for(size, queue.limits()));
  const int threads = tune("GTHREADS", 256);
  for_each_launch(words.walk, [&](const Walk& walk) {
    const Steps steps(walk, {words.table.reach()});
    launch({"gather_words", {size, walk.operands[kIndex].dtype, unroll}, Variant::Plain, threads},
           steps.workgroups(unroll, threads), table_args(words.table, size, queue), &steps, queue);
  });
}

}  // namespace strew::vulkan
