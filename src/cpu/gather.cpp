#include "cpu/families.h"
#include "cpu/indices.h"
#include "cpu/threads.h"

namespace strew::cpu {
namespace {

template <typename W>
void gather_words(const WordPlan& plan, Range range) {
  const Walk& walk = plan.walk;
  const Axis inner = walk.axes[0];
  const int64_t row_stride = plan.table.stride;
  auto* const out = static_cast<W*>(walk.operands[kValues].at());
  const auto* const table = static_cast<const W*>(walk.operands[kTable].at());
  const IndexReader reader(walk, plan.table);
  const Converter move(walk.operands[kValues].dtype, walk.operands[kTable].dtype);
  IndexBlock rows;

  for_each_run(walk, range.begin, range.end, [&](const Offsets& start, int64_t length) {
    if (inner.stride[kIndex] == 0) {
      reader.read(rows, start, inner, 1);
      move(out + start[kValues], inner.stride[kValues],
           table + start[kTable] + rows[0] * row_stride, inner.stride[kTable], length);
      return;
    }
    for (int64_t first = 0; first < length; first += kBlock) {
      const Offsets at = advanced(start, inner, first);
      const int64_t count = std::min(kBlock, length - first);
      reader.read(rows, at, inner, count);
      for (int64_t i = 0; i < count; ++i) {
        out[at[kValues] + i * inner.stride[kValues]] =
            table[at[kTable] + i * inner.stride[kTable] + rows[i] * row_stride];
      }
    }
  });
}

}  // namespace

void gather(const WordPlan& plan, const Stream& stream) {
  const auto kernel =
      visit_word(plan.walk.operands[kValues].size(), []<typename W> { return &gather_words<W>; });
  const int64_t count = plan.walk.count();
  parallel_for(stream, count, count, [&](Range range) { kernel(plan, range); });
}

}  // namespace strew::cpu
