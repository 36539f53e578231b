#include "gpu/slabs.h"

#include "core/arithmetic.h"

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

}  // namespace

void for_each_slab(const WordPlan& plan, int64_t cache_bytes,
                   const std::function<void(const Walk&)>& visit) {
  const int64_t width = slab_width(plan, cache_bytes);
  if (width == 0) {
    visit(plan.walk);
    return;
  }
  const Axis row = plan.walk.axes[0];
  Walk slabs = plan.walk;
  slabs.axes[0].extent = width;
  slabs.axes.insert(2, {row.extent / width, advanced({}, row, width)});
  visit(slabs);
  if (const int64_t left = row.extent % width) {
    Walk rest = plan.walk;
    rest.axes[0].extent = left;
    rest.advance(advanced({}, row, row.extent - left));
    rest.merge();
    visit(rest);
  }
}

}  // namespace strew::gpu
