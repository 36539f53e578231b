#include "backend/gpu/families.h"
#include "backend/gpu/index/arguments.h"

namespace strew::gpu {
namespace {

// In bytes. Memory is slow to deliver less at a time.
constexpr int64_t kNarrowestSlab = 256;

// With many more entries than the table has rows, rows are read again. If the table outgrows the
// cache, a slab of its columns may still fit there beside the output. Returns its words, or 0.
int64_t slab_width(const WordPlan& plan, int64_t cache_bytes) {
  const Walk& walk = plan.walk;
  if (walk.axes.size() < 2 || !moves_rows(walk) || walk.axes[1].stride[kIndex] == 0 ||
      plan.table.bound == 0 || 2 * walk.axes[1].extent < 3 * plan.table.bound) {
    return 0;
  }
  const int64_t bytes = floor_pow2(cache_bytes / 4 / plan.table.bound);
  const int64_t width = bytes / walk.operands[kValues].size();
  return bytes < kNarrowestSlab || 2 * width > walk.axes[0].extent ? 0 : width;
}

void gather_words(const Walk& words, const TableAxis& table, Queue& queue) {
  const int size = words.operands[kValues].size();
  const int unroll = queue.limits().unroll_for(size);
  const kernels::GatherWords kernel{.type = bits_dtype(size),
                                    .index_type = words.operands[kIndex].dtype,
                                    .unroll = unroll,
                                    .lenient = table.is_lenient()};
  for_each_launch(words, queue, [&](const Walk& walk) {
    queue.launch({kernel, grid_for(walk, unroll), table_args(table, queue), {walk, table.reach()}});
  });
}

// Takes all the entries for one slab of `width` columns before any for the next.
void gather_slabs(const WordPlan& plan, int64_t width, Queue& queue) {
  const Axis row = plan.walk.axes[0];
  Walk slabs = plan.walk;
  slabs.axes[0].extent = width;
  slabs.axes.insert(2, {row.extent / width, advanced({}, row, width)});
  gather_words(slabs, plan.table, queue);
  if (const int64_t left = row.extent % width) {
    Walk rest = plan.walk;
    rest.axes[0].extent = left;
    rest.advance(advanced({}, row, row.extent - left));
    rest.merge();
    gather_words(rest, plan.table, queue);
  }
}

}  // namespace

void gather(const IndexPlan& plan, Queue& queue) {
  if (queue.strategies().gather_lines(plan, queue)) return;
  const WordPlan words = plan_words(plan);
  if (queue.strategies().gather_rows(words, queue)) return;
  const int64_t width = slab_width(words, queue.limits().cache_bytes);
  width > 0 ? gather_slabs(words, width, queue) : gather_words(words.walk, words.table, queue);
}

}  // namespace strew::gpu
