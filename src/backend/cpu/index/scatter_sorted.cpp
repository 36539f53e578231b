// A scatter as a sort and a reduction, for each list of indices. Chunks are cut as on a GPU.
#include "backend/cpu/index/groups.h"
#include "backend/cpu/index/scatter.h"
#include "backend/cpu/kernels/folds.h"
#include "backend/cpu/operators.h"
#include "backend/cpu/runtime/scratch.h"
#include "core/arithmetic.h"
#include "plan/staging.h"

namespace strew::cpu {
namespace {

// With this many lists for each task, tasks take whole lists.
constexpr int64_t kListsPerTask = 4;
// The most scratch that a task may have to itself.
constexpr int64_t kTaskScratch = 4 << 20;

class SortedScatter {
 public:
  SortedScatter(const ScatterPlan& plan, const Stream& stream)
      : plan_(plan), stream_(stream), lists_(lanes_of(plan)), reduction_{plan} {
    lists_.drop_repeats(kIndex);
    Walk& shared = reduction_.lanes;
    shared.axes.truncate(0);
    for (const Axis& axis : plan.lanes.axes) {
      if (axis.stride[kIndex] == 0) shared.add(axis);
    }
    shared.operands[kIndex] = shared.operands[kWinners] = {};
    shared.merge();
    follow_the_table(shared);

    const int64_t entries = reduction_.entries.extent = std::min(plan.entries.extent, kChunk);
    member_bytes_ = round_up(entries * sizeof(Member), kCacheLine);
    task_bytes_ = member_bytes_ + sort_bytes(entries);
    const double list_cost =
        plan.entries.extent * (cost_of_lanes(reduction_, shared.count()) + 4 * kEntryCost);
    const int alone = task_count(stream, INT64_MAX, list_cost);
    if (task_bytes_ <= kTaskScratch && (alone == 1 || lists_.count() >= kListsPerTask * alone)) {
      tasks_ = task_count(stream, lists_.count(), lists_.count() * list_cost);
    }
    if (tasks_ == 1) {
      task_bytes_ = std::max(task_bytes_, member_bytes_ + reduction_bytes(reduction_));
    }
  }

  int64_t bytes() const { return tasks_ * task_bytes_; }

  /// Reduces the entries that point into `window`, which the table starts with.
  void run(Range window, std::byte* scratch) const {
    const IndexReader reader(lists_, plan_.table);
    const Stream stream = tasks_ == 1 ? stream_ : without_threads(stream_);
    run_parts(stream_, tasks_, lists_.count(), [&](int64_t task, Range lists) {
      ReductionPlan part = reduction_;
      for_each_step(lists_, lists.begin, lists.end, [&](const Offsets& list) {
        for (int64_t group = 0; group < window.size(); group += kMostGroups) {
          part.table.bound = std::min(kMostGroups, window.size() - group);
          for (int64_t entry = 0; entry < plan_.entries.extent; entry += kChunk) {
            part.entries.extent = std::min(kChunk, plan_.entries.extent - entry);
            const Offsets at = advanced(list, plan_.entries, entry);
            part.lanes.operands[kValues].address = lists_.operands[kValues].address_at(at[kValues]);
            part.lanes.operands[kTable].address =
                lists_.operands[kTable].address_at(at[kTable] + group * plan_.table.stride);
            run_chunk(part, reader, at, window.begin + group, scratch + task * task_bytes_, stream);
          }
        }
      });
    });
  }

 private:
  void run_chunk(ReductionPlan& part, const IndexReader& reader, const Offsets& at,
                 int64_t first_group, std::byte* scratch, const Stream& stream) const {
    const int64_t count = part.entries.extent;
    const uint64_t groups = part.table.bound;
    auto* const members = reinterpret_cast<Member*>(scratch);
    parallel_for(stream, count, count * kEntryCost, [&](Range range) {
      IndexBlock block;
      for (int64_t first = range.begin; first < range.end; first += kBlock) {
        const int64_t length = std::min(kBlock, range.end - first);
        reader.read(block, advanced(at, plan_.entries, first), plan_.entries, length);
        for (int64_t i = 0; i < length; ++i) {
          const uint64_t group = std::min<uint64_t>(block[i] - first_group, groups);
          members[first + i] = member(group, first + i);
        }
      }
    });
    const bool skips = part.table.bound < plan_.table.bound || plan_.table.padding;
    sort_members({members, members + count}, skips ? groups : groups - 1, scratch + member_bytes_,
                 stream);
    part.members = members;
    reduce_members(part, scratch + member_bytes_, stream);
  }

  const ScatterPlan& plan_;
  const Stream& stream_;
  Walk lists_;
  ReductionPlan reduction_;
  int tasks_ = 1;
  int64_t member_bytes_;
  int64_t task_bytes_;
};

// For a staged plan of several chunks, which accumulate into wide totals.
void scatter_staged(const ScatterPlan& plan, const Start& start, const Stream& stream) {
  const Staging staging(plan);
  const int64_t staged_bytes = round_up(staging.bytes(), kCacheLine);
  // A chunk's sort needs more scratch than its reduction, so this size suits every stage.
  HostScratch scratch(staged_bytes + SortedScatter(plan, stream).bytes(), stream);
  start();
  const HostKernel kernel("scatter_sorted");
  const Settle settle = folds_for(plan.options.reduce, plan.dtype()).settle;
  const auto run = [&](const Stage& stage) {
    const Range window{stage.first_slot, stage.first_slot + stage.slots};
    if (stage.counts) {
      std::fill_n(static_cast<i64*>(stage.cells.operands[kCounts].at()), stage.counted, 0);
      SortedScatter(*stage.counts, stream).run(window, scratch.data() + staged_bytes);
    }
    Operators().fill(stage.clear, stream);
    SortedScatter(stage.totals, stream).run(window, scratch.data() + staged_bytes);

    Walk cells = stage.cells;
    cells.merge();
    parallel_for_fixed(stream, cells.count(), staged_bytes, [&](Range range) {
      for_each_2d(cells, range.begin, range.end, [&](const Offsets& at, Shape2d shape) {
        settle({shape, view_of(cells, kOut, at), view_of(cells, kTotals, at),
                stage.counts ? view_of(cells, kCounts, at) : View2d{}},
               plan.options);
      });
    });
  };
  staging.for_each_stage(scratch.data(), std::cref(run));
}

}  // namespace

void scatter_sorted(const ScatterPlan& plan, const Start& start, const Stream& stream) {
  if (plan.is_staged() && plan.entries.extent > kChunk) return scatter_staged(plan, start, stream);
  const SortedScatter sorted(plan, stream);
  HostScratch scratch(sorted.bytes(), stream);
  start();
  const HostKernel kernel("scatter_sorted");
  sorted.run({0, plan.table.bound}, scratch.data());
}

}  // namespace strew::cpu
