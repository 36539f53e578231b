#include "backend/cuda/kernels/index/declarations.h"
#include "backend/cuda/strategies.h"
#include "backend/gpu/walks.h"

namespace strew::cuda {

// Only for words under four bytes: wider ones repay the offset arithmetic of gather_words.
bool Strategies::gather_rows(const WordPlan& plan, Queue& queue) const {
  const int size = plan.walk.operands[kValues].size();
  const int64_t row_bytes = plan.walk.axes[0].extent * size;
  if (size >= 4 || !gpu::moves_rows(plan.walk) || row_bytes < kWidestWord ||
      !plan.walk.is_packed(kValues)) {
    return false;
  }
  auto [bytes, table] = plan;
  for (Axis& axis : bytes.axes) {
    axis.stride[kValues] = 0;
    axis.stride[kTable] *= size;
  }
  bytes.axes[0] = {row_bytes, {1, 0, 1}};
  table.stride *= size;

  const int64_t words = ceil_div(bytes.count(), kWidestWord) + 1;
  const Grid grid{ceil_div(words, int64_t{kernels::kThreads} * kernels::kRowsUnroll)};
  const kernels::GatherRowsArgs args{table_args(table, queue),
                                     gpu::bounds_of(plan.walk, kTable, plan.table.reach())};
  queue.launch({kernels::GatherRows{.index_type = bytes.operands[kIndex].dtype},
                grid,
                args,
                {bytes, table.reach()}});
  return true;
}

}  // namespace strew::cuda
