#include <cstring>

#include "backend/cpu/index/index_reader.h"
#include "backend/cpu/kernels/entries.h"
#include "backend/cpu/operators.h"
#include "backend/cpu/runtime/pages.h"

namespace strew::cpu {
namespace {

// For a walk whose first axis is a row that has one index. In the table it is dense, or
// repeats one element.
template <typename Index>
class RowGather {
 public:
  RowGather(const WordPlan& plan, Stores stores)
      : plan_(plan), walk_(plan.walk), size_(walk_.operands[kValues].size()), stores_(stores) {}

  // Rows that continue each other in the output are picked together, across any axes.
  void run(Range range) {
    for_each_2d(walk_, range.begin, range.end, [&](const Offsets& at, Shape2d shape) {
      const View2d out = view_of(walk_, kValues, at);
      if (out.data != out_.row(held_.rows) || shape.columns != held_.columns) restart(out, shape);
      for (int64_t row = 0; row < shape.rows;) {
        if (held_.rows == kBlock) restart(out.from(0, row), shape);
        const int64_t count = std::min(kBlock - held_.rows, shape.rows - row);
        hold(advanced(at, second_axis(walk_), row), count);
        row += count;
      }
    });
    restart({}, {});
    finish_stores(stores_);
  }

 private:
  void hold(const Offsets& at, int64_t count) {
    const Axis& rows = second_axis(walk_);
    const TableAxis table = plan_.table;
    const View2d index = view_of(walk_, kIndex, at);
    const int64_t pitch = rows.stride[kTable];
    int64_t* const picks = &picks_[held_.rows];
    for (int64_t i = 0, line = at[kTable]; i < count; ++i, line += pitch) {
      int64_t slot = index.at<Index>(0, i);
      if (!table.admits(slot)) [[unlikely]] {
        if (slot != table.padding) IndexReader(walk_, table).reject(slot, advanced(at, rows, i));
        // Padding reads the first row, and is cleared afterwards.
        padded_[paddings_++] = static_cast<int16_t>(held_.rows + i);
        slot = 0;
      }
      picks[i] = line + slot * table.stride;
    }
    held_.rows += count;
  }

  // Writes the rows that are held.
  void restart(const View2d& out, Shape2d shape) {
    const View2d table{static_cast<std::byte*>(walk_.operands[kTable].at()), size_, size_};
    if (held_.rows > 0 && walk_.axes[0].stride[kTable] == 1) {
      pick_rows(out_, table, picks_.data(), {held_.columns * size_, held_.rows}, stores_);
    } else if (held_.rows > 0) {
      BlockBuffer picked;
      pick_rows(dense_view(&picked, size_, 1), table, picks_.data(), {size_, held_.rows},
                Stores::Cached);
      move_2d(out_, {picked.data(), 0, size_}, held_, size_, stores_);
    }
    while (paddings_ > 0) std::memset(out_.row(padded_[--paddings_]), 0, held_.columns * size_);
    out_ = out;
    held_ = {shape.columns, 0};
  }

  const WordPlan& plan_;
  const Walk& walk_;
  int size_;
  Stores stores_;
  View2d out_;
  Shape2d held_{0, 0};
  IndexBlock picks_;
  std::array<int16_t, kBlock> padded_;
  int64_t paddings_ = 0;
};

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
  const bool has_rows = step[kIndex] == 0 && step[kValues] == 1 &&
                        (step[kTable] == 1 || step[kTable] == 0) && plan.table.bound > 0;
  const HostKernel kernel(has_rows ? "gather_rows" : "gather_words");
  const int64_t count = walk.count();
  const double traffic = 2.0 * count * walk.operands[kValues].size();
  const OutputPages output(walk, traffic, Writers::Disjoint, stream);
  const double lookups = has_rows ? count / walk.axes[0].extent : count;
  parallel_for(stream, count, traffic + lookups * kEntryCost, [&](Range range) {
    if (!has_rows) return gather_words(plan, range);
    visit_index(walk.operands[kIndex].dtype,
                [&]<typename Index> { RowGather<Index>(plan, output.stores()).run(range); });
  });
}

}  // namespace strew::cpu
