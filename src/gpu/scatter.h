// A scatter on any GPU, in terms of the launches that its backend offers. They are the functions of
// the backend's strategies.h, and are found in the namespace of its `Queue`.
#pragma once

#include "core/arithmetic.h"
#include "gpu/method.h"
#include "gpu/reduce.h"
#include "plan/staging.h"

namespace strew::gpu {

/// For a table with no destinations. Every index is bad, so any dtype will do to report it.
template <typename Queue>
void report_index(const ScatterPlan& plan, Queue& queue) {
  ScatterPlan check{plan, {.reduce = Reduce::Sum}, Value{}};
  check.lanes.operands[kValues] = check.lanes.operands[kTable] = {nullptr, DType::Int64};
  scatter_atomic(check, {0, 0}, queue);
}

/// The scratch that `scatter_sorted` needs, for this plan or for any part of it.
template <typename Queue>
int64_t sorted_bytes(const ScatterPlan& plan, const Queue& queue) {
  const Batch batch(plan);
  return batch.member_bytes + std::max(sort_bytes(batch.lists, batch.entries, queue.limits()),
                                       Levels(plan, batch.lists, batch.entries).bytes);
}

template <typename Queue>
void scatter_sorted(const ScatterPlan& plan, Window window, std::byte* scratch, Queue& queue) {
  std::byte* const rest = scratch + Batch(plan).member_bytes;
  const auto run = [&](const SortPlan& sort, const ReductionPlan& reduction, Feed feed) {
    sort_entries(sort, rest, queue);
    reduce_members(reduction, feed, rest, queue);
  };
  for_each_batch(plan, window, reinterpret_cast<Member*>(scratch), std::cref(run));
}

/// Has `accumulate` reduce parts of the plan into wide totals, and settles those into the table.
template <typename Accumulate, typename Queue>
void scatter_staged(const ScatterPlan& plan, const Accumulate& accumulate, std::byte* scratch,
                    Queue& queue) {
  const auto run = [&](const Stage& stage) {
    const Window window{stage.first_slot, stage.slots};
    if (stage.counts) {
      const View counts(stage.cells.operands[kCounts].at(), DType::Int64, Layout({stage.counted}));
      fill(plan_fill(counts, {}), queue);
      scatter_atomic(*stage.counts, window, queue);
    }
    fill(stage.clear, queue);
    accumulate(stage.totals, window);

    Walk packs = stage.cells;
    packs.merge();
    const int width = packs.widest_vector({kOut, kTotals});
    packs.vectorise(width);
    packs.merge();
    scatter_settle(plan, packs, width, queue);
  };
  Staging(plan).for_each_stage(scratch, std::cref(run));
}

template <typename Queue>
void scatter(const ScatterPlan& plan, const Start& start, const Abilities& abilities,
             Queue& queue) {
  if (plan.table.bound == 0) {
    start();
    report_index(plan, queue);
    return;
  }
  const Method method = method_for(plan, abilities);
  const bool sorts = method == Method::Sorted;
  const bool stages = plan.is_staged() && (!sorts || plan.entries.extent > kChunk);
  const int64_t own_bytes = round_up(
      sorts ? sorted_bytes(plan, queue) : (method == Method::Exact ? exact_bytes(plan) : 0),
      kWidestWord);
  const Scratch scratch = queue.scratch(own_bytes + (stages ? Staging(plan).bytes() : 0));
  start();

  const auto accumulate = [&](const ScatterPlan& part, Window window) {
    switch (method) {
      case Method::Atomic: return scatter_atomic(part, window, queue);
      case Method::Exact: return bincount_exact(part, scratch.data(), queue);
      case Method::Sorted: return scatter_sorted(part, window, scratch.data(), queue);
    }
  };
  if (stages) {
    scatter_staged(plan, accumulate, scratch.data() + own_bytes, queue);
  } else {
    accumulate(plan, {0, plan.table.bound});
  }
}

template <typename Queue>
void group_index(const GroupPlan& plan, Queue& queue) {
  const Scratch scratch = queue.scratch(sort_bytes(1, plan.count, queue.limits()));
  sort_entries(plan_sort(plan), scratch.data(), queue);
}

}  // namespace strew::gpu
