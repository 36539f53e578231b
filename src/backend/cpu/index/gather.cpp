#include <cstring>

#include "backend/cpu/index/index_reader.h"
#include "backend/cpu/index/packed.h"
#include "backend/cpu/kernels/entries.h"
#include "backend/cpu/operators.h"
#include "backend/cpu/runtime/pages.h"
#include "backend/cpu/runtime/scratch.h"

namespace strew::cpu {
namespace {

// For a walk whose first axis is a row that has one index. In the table it is dense, or
// repeats one element.
template <typename Index>
class RowGather {
 public:
  RowGather(const WordPlan& plan, Stores stores)
      : plan_(plan),
        walk_(plan.walk),
        size_(walk_.operands[kValues].size()),
        is_cached_(walk_.span_of(kTable, {plan.table.reach()}).reach() <
                   limits().core_cache / size_),
        stores_(stores) {}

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
      pick_rows(out_, table, picks_.data(), {held_.columns * size_, held_.rows}, is_cached_,
                stores_);
    } else if (held_.rows > 0) {
      BlockBuffer picked;
      pick_rows(dense_view(&picked, size_, 1), table, picks_.data(), {size_, held_.rows},
                is_cached_, Stores::Cached);
      move_2d(out_, {picked.data(), 0, size_}, held_, size_, stores_);
    }
    while (paddings_ > 0) std::memset(out_.row(padded_[--paddings_]), 0, held_.columns * size_);
    out_ = out;
    held_ = {shape.columns, 0};
  }

  const WordPlan& plan_;
  const Walk& walk_;
  int size_;
  bool is_cached_;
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

bool has_rows(const WordPlan& plan) {
  const Offsets& step = plan.walk.axes[0].stride;
  return step[kIndex] == 0 && step[kValues] == 1 && (step[kTable] == 1 || step[kTable] == 0) &&
         plan.table.bound > 0;
}

void run_walk(const WordPlan& plan, Stores stores, const Stream& stream) {
  const Walk& walk = plan.walk;
  const bool in_rows = has_rows(plan);
  const int64_t count = walk.count();
  const double traffic = 2.0 * count * walk.operands[kValues].size();
  const double lookups = in_rows ? count / walk.axes[0].extent : count;
  parallel_for(stream, count, traffic + lookups * kEntryCost, [&](Range range) {
    if (!in_rows) return gather_words(plan, range);
    visit_index(walk.operands[kIndex].dtype,
                [&]<typename Index> { RowGather<Index>(plan, stores).run(range); });
  });
}

// A kernel takes the first two axes. If those give it too little, a stretch of a long axis joins
// them, which is short enough for the passes along it to share their cache lines.
void run_words(const WordPlan& plan, Stores stores, const Stream& stream) {
  constexpr int64_t kFewSteps = 32;
  constexpr int64_t kFewRows = 16;
  constexpr int64_t kCachedBytes = 16 << 10;
  const bool in_rows = has_rows(plan);
  const HostKernel kernel(in_rows ? "gather_rows" : "gather_words");
  const auto& axes = plan.walk.axes;
  const Shape2d shape = shape_of(plan.walk);
  int d = 2;
  int64_t bytes = shape.area() * plan.walk.operands[kValues].size();
  for (; d < axes.size() && axes[d].extent < kFewRows; ++d) bytes *= axes[d].extent;
  if (d >= axes.size() || bytes > kCachedBytes / kFewRows ||
      (in_rows ? shape.rows >= kFewRows : shape.area() >= kFewSteps)) {
    return run_walk(plan, stores, stream);
  }
  const Axis along = axes[d];
  const int64_t length = std::min(kCachedBytes / bytes, along.extent);
  const auto run_stretches = [&](int64_t first, int64_t extent, int64_t count) {
    WordPlan part = plan;
    part.walk.advance(advanced({}, along, first));
    part.walk.axes[d] = {count, advanced({}, along, extent)};
    part.walk.axes.insert(in_rows ? 1 : 0, {extent, along.stride});
    part.walk.merge();
    run_walk(part, Stores::Cached, stream);
  };
  const int64_t rest = along.extent % length;
  run_stretches(0, length, along.extent / length);
  if (rest > 0) run_stretches(along.extent - rest, rest, 1);
}

// Packs the table in the output's order, if there is scratch for that. Returns whether it gathered.
bool gather_packed(const IndexPlan& plan, Stores stores, const Stream& stream) {
  if (!table_crosses_the_values(plan)) return false;
  const int64_t lane_bytes = plan.table.bound * plan.lanes.operands[kTable].size();
  const int64_t lanes = lanes_to_pack(plan, lane_bytes);
  if (lanes == 0) return false;
  std::optional<HostScratch> scratch;
  try {
    scratch.emplace(lanes * lane_bytes, stream);
  } catch (const MemoryError&) {
    return false;
  }
  for_each_piece(plan.lanes, lanes, [&](const Walk& piece) {
    IndexPlan packed{piece, plan.entries, plan.table};
    pack_operand(packed, kTable, scratch->data(), stream);
    run_words(plan_words(packed), stores, stream);
  });
  return true;
}

// To gather one slice is a copy, which has strategies for every layout. Returns whether it was one.
bool copy_slice(const IndexPlan& plan, const Stream& stream) {
  if (plan.entries.extent != 1 || plan.index_lanes() != 1) return false;
  IndexBlock slot;
  IndexReader(plan.lanes, plan.table).read_unchecked(slot, {}, plan.entries, 1);
  if (!plan.table.admits(slot[0])) return false;
  Walk walk = plan.lanes.pair(kValues, kTable);
  walk.advance({0, slot[0] * plan.table.stride});
  Operators().copy(plan_copy(walk), stream);
  return true;
}

}  // namespace

void Operators::gather(const IndexPlan& plan, const Stream& stream) {
  if (copy_slice(plan, stream)) return;
  const WordPlan words = plan_words(plan);
  const double traffic = 2.0 * words.walk.count() * words.walk.operands[kValues].size();
  const OutputPages output(words.walk, traffic, Writers::Disjoint, stream);
  if (!gather_packed(plan, output.stores(), stream)) run_words(words, output.stores(), stream);
}

}  // namespace strew::cpu
