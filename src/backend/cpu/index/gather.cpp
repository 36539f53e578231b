#include <cstring>

#include "backend/cpu/index/index_reader.h"
#include "backend/cpu/kernels/entries.h"
#include "backend/cpu/operators.h"
#include "backend/cpu/runtime/pages.h"

namespace strew::cpu {
namespace {

// For a walk whose first axis is a dense row that has one index.
void gather_rows(const WordPlan& plan, Range range, Stores stores) {
  const Walk& walk = plan.walk;
  const int size = walk.operands[kValues].size();
  const Axis& rows = second_axis(walk);
  const IndexReader reader(walk, plan.table);
  IndexBlock index;
  IndexBlock picks;
  for_each_2d(walk, range.begin, range.end, [&](const Offsets& start, Shape2d shape) {
    for (int64_t first = 0; first < shape.rows; first += kBlock) {
      const Offsets at = advanced(start, rows, first);
      const int64_t count = std::min(kBlock, shape.rows - first);
      reader.read(index, at, rows, count);
      // Padding reads the first row, and is cleared afterwards.
      for (int64_t i = 0; i < count; ++i) {
        picks[i] = std::max<int64_t>(index[i], 0) * plan.table.stride + i * rows.stride[kTable];
      }
      const View2d out = view_of(walk, kValues, at);
      pick_rows(out, {view_of(walk, kTable, at).data, size, size}, picks.data(),
                {shape.columns * size, count}, stores);
      for (int64_t i = 0; plan.table.padding && i < count; ++i) {
        if (index[i] == plan.table.padding) std::memset(out.row(i), 0, shape.columns * size);
      }
    }
  });
  finish_stores(stores);
}

void gather_words(const WordPlan& plan, Range range) {
  const Walk& walk = plan.walk;
  const Operand& table = walk.operands[kTable];
  const EntryKernel kernel = gather_kernel(table.dtype, walk.operands[kIndex].dtype);
  for_each_2d(walk, range.begin, range.end, [&](const Offsets& at, Shape2d shape) {
    if (!kernel({shape, view_of(walk, kValues, at), view_of(walk, kIndex, at),
                 view_of(walk, kTable, at), plan.table, plan.table.stride * table.size()})) {
      IndexReader(walk, plan.table).check(at, walk.axes[0], second_axis(walk), shape);
    }
  });
}

}  // namespace

void Operators::gather(const IndexPlan& elements, const Stream& stream) {
  const WordPlan plan = plan_words(elements);
  const Walk& walk = plan.walk;
  const Offsets& step = walk.axes[0].stride;
  const bool has_rows =
      step[kIndex] == 0 && step[kValues] == 1 && step[kTable] == 1 && plan.table.bound > 0;
  const HostKernel kernel(has_rows ? "gather_rows" : "gather_words");
  const int64_t count = walk.count();
  const double traffic = 2.0 * count * walk.operands[kValues].size();
  const OutputPages output(walk, traffic, Writers::Disjoint, stream);
  const double lookups = has_rows ? count / walk.axes[0].extent : count;
  parallel_for(stream, count, traffic + lookups * kEntryCost, [&](Range range) {
    has_rows ? gather_rows(plan, range, output.stores()) : gather_words(plan, range);
  });
}

}  // namespace strew::cpu
