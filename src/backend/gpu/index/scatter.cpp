// The launches of a scatter, by the method that method.h chooses.
#include "backend/gpu/families.h"
#include "backend/gpu/groups/reduce.h"
#include "backend/gpu/index/crossing.h"
#include "backend/gpu/index/method.h"
#include "backend/gpu/variants.h"

namespace strew::gpu {
namespace {

void scatter_atomic(const ScatterPlan& plan, Window window, Queue& queue) {
  // Every block clears and reads every bin, which only many more entries than bins can repay.
  constexpr int64_t kEntriesPerBin = 16;
  const bool suits_bins = window.size == plan.table.bound && sums_one_list(plan) &&
                          plan.table.reach().extent <= plan.entries.extent / kEntriesPerBin;
  if (suits_bins && queue.strategies().bincount_shared(plan, queue)) return;
  queue.strategies().scatter_atomic(plan, window, queue);
}

void scatter_over_blanks(const ScatterPlan& plan, Queue& queue) {
  ScatterPlan rest = plan;
  rest.options.include_self = true;
  for (const ScatterPlan& pass : {plan.blanking(), rest})
    scatter_atomic(pass, {0, plan.table.bound}, queue);
}

// For a table with no destinations. Every index is bad, so any dtype will do to report it.
void report_index(const ScatterPlan& plan, Queue& queue) {
  ScatterPlan check{plan, {.reduce = Reduce::Sum}, Value{}};
  check.lanes.operands[kValues] = check.lanes.operands[kTable] = {nullptr, DType::Int64};
  scatter_atomic(check, {0, 0}, queue);
}

// Bands are followed by `RoundArgs::in_doubt`.
int64_t exact_bytes(const ScatterPlan& plan, bool is_banded) {
  const int64_t cells = plan.lanes.count() * plan.table.bound;
  const int64_t words =
      is_banded ? cells * (kernels::kBands + 1) + 2 : cells * kernels::kExactWords;
  return words * int64_t{sizeof(i64)};
}

// It seldom has work, so it launches few blocks.
void scatter_zeros(const ScatterPlan& plan, const u32* in_doubt, Queue& queue) {
  constexpr int64_t kBlocks = 1024;
  constexpr int64_t kMostSteps = 256;
  const kernels::ScatterZeros kernel{.value_type = plan.lanes.operands[kValues].dtype,
                                     .index_type = plan.lanes.operands[kIndex].dtype,
                                     .lenient = plan.table.is_lenient()};
  for_each_launch(plan.flatten(), queue, [&](const Walk& walk) {
    const int64_t steps = std::min(ceil_div(walk.count(), kBlocks * kernels::kThreads), kMostSteps);
    queue.launch({kernel,
                  {.blocks = grid_for(walk, static_cast<int>(steps)).blocks, .depth = 2 * steps},
                  {table_args(plan.table, queue), in_doubt, static_cast<u32>(steps)},
                  {walk, plan.table.reach()}});
  });
}

// Sums exactly in scratch, and rounds each sum once.
void scatter_exactly(const ScatterPlan& plan, bool is_banded, std::byte* scratch, Queue& queue) {
  const int64_t bytes = exact_bytes(plan, is_banded);
  fill_bytes(scratch, 0, bytes, queue);
  const Axis& row = plan.lanes.axes[0];
  ScatterPlan sums = plan;
  sums.options = {.reduce = Reduce::Sum};
  sums.lanes.operands[kTable] = {scratch, DType::Int64};
  if (is_banded) {
    sums.lanes.axes[0].stride[kTable] = 1;
    sums.table.stride = row.extent;
    queue.strategies().scatter_atomic(sums, {0, plan.table.bound}, queue);
  } else {
    queue.strategies().bincount_exact(sums, queue);
  }
  const kernels::RoundArgs args{.sums = reinterpret_cast<i64*>(scratch),
                                .in_doubt = reinterpret_cast<u32*>(scratch + bytes) - 1,
                                .table = static_cast<float*>(plan.lanes.operands[kTable].at()),
                                .stride = plan.table.stride,
                                .bins = plan.table.bound,
                                .lanes = row.extent,
                                .lane_stride = row.stride[kTable]};
  queue.launch({kernels::BincountRound{is_banded},
                {ceil_div(args.bins * args.lanes, kernels::kThreads)},
                args});
  if (is_banded) scatter_zeros(plan, args.in_doubt, queue);
}

// It suffices for any part of the plan too.
int64_t sorted_bytes(const ScatterPlan& plan, const Queue& queue) {
  const SortBatch batch(plan);
  return batch.member_bytes +
         std::max(queue.strategies().sort_bytes(batch.lists, batch.entries, queue.limits()),
                  Levels(plan, batch.lists, batch.entries).bytes);
}

void scatter_sorted(const ScatterPlan& plan, Window window, std::byte* scratch, Queue& queue) {
  std::byte* const rest = scratch + SortBatch(plan).member_bytes;
  const auto run = [&](const SortPlan& sort, const ReductionPlan& reduction) {
    using enum kernels::TermSource;
    queue.strategies().sort(sort, rest, queue);
    reduce_members(reduction, plan.constant ? Constant : (sort.carries ? Carried : Rows), rest,
                   queue);
  };
  for_each_batch(plan, window, reinterpret_cast<Member*>(scratch), std::cref(run));
}

// Rounds a stage's totals into the table.
void scatter_settle(const ScatterPlan& plan, const Stage& stage, Queue& queue) {
  Walk cells = in_output_order(stage.cells);
  const int width = cells.widest_vector({kOut, kTotals});
  cells.vectorise(width);
  cells.merge();
  const int unroll =
      unroll_long(queue.limits().unroll_for(cells.operands[kTotals].size() * width), queue);
  const kernels::ScatterSettle kernel{.reduce = plan.options.reduce,
                                      .type = plan.dtype(),
                                      .count = width,
                                      .unroll = unroll,
                                      .variant = variant_for(plan, queue.limits())};
  queue.launch({kernel, grid_for(cells, unroll), value_args(plan), {cells}});
}

// Has `accumulate` reduce parts of the plan into wide totals, and settles those into the table.
template <typename Accumulate>
void scatter_staged(const ScatterPlan& plan, Method method, bool pads, const Accumulate& accumulate,
                    std::byte* scratch, Queue& queue) {
  const auto run = [&](const Stage& stage) {
    if (method == Method::Atomic && queue.strategies().scatter_stage(plan, stage, queue)) return;
    const Window window{stage.first_slot, stage.slots};
    if (stage.counts) {
      fill_bytes(stage.cells.operands[kCounts].at(), 0, stage.counted * kCountBytes, queue);
      scatter_atomic(*stage.counts, window, queue);
    }
    fill(stage.clear, queue);
    accumulate(stage.totals, window);
    scatter_settle(plan, stage, queue);
  };
  Staging(plan, pads).for_each_stage(scratch, std::cref(run));
}

void scatter_in_own_order(const ScatterPlan& plan, const Start& start, Queue& queue) {
  if (!plan.table.has_gaps && queue.strategies().scatter_lines(plan, start, queue)) return;

  const Method method = method_for(plan, queue);
  const bool sorts = method == Method::Sorted;
  const bool pads = method == Method::Atomic && pads_rows(plan, queue.limits());
  const bool stages = pads || (plan.is_staged() && (!sorts || plan.entries.extent > kChunk));
  if ((sorts || stages) && method != Method::Exact &&
      queue.strategies().scatter_at_once(plan, sorts, start, queue))
    return;
  if (method == Method::Atomic && stages && needs_only_blanks(plan)) {
    start();
    return scatter_over_blanks(plan, queue);
  }
  const bool is_banded = method == Method::Banded;
  const int64_t own_bytes =
      method == Method::Atomic
          ? 0
          : round_up(sorts ? sorted_bytes(plan, queue) : exact_bytes(plan, is_banded), kWidestWord);
  const Scratch scratch = queue.scratch(own_bytes + (stages ? Staging(plan, pads).bytes() : 0));
  start();

  const auto accumulate = [&](const ScatterPlan& part, Window window) {
    switch (method) {
      case Method::Atomic: return scatter_atomic(part, window, queue);
      case Method::Exact:
      case Method::Banded: return scatter_exactly(part, is_banded, scratch.data(), queue);
      case Method::Sorted: return scatter_sorted(part, window, scratch.data(), queue);
    }
  };
  if (stages) {
    scatter_staged(plan, method, pads, accumulate, scratch.data() + own_bytes, queue);
  } else {
    accumulate(plan, {0, plan.table.bound});
  }
}

}  // namespace

void scatter(const ScatterPlan& plan, const Start& start, Queue& queue) {
  variant_for(plan, queue.limits());  // A device that lacks it must leave the table untouched.
  if (plan.table.bound == 0) {
    start();
    report_index(plan, queue);
    return;
  }
  const std::optional<Reordering> other = reordered(plan, queue.limits());
  if (!other) return scatter_in_own_order(plan, start, queue);
  if (const Scratch values = queue.spare_scratch(other->packed_bytes); values.data() != nullptr) {
    ScatterPlan packed = other->plan;
    copy(pack_values(packed, values.data()), queue);
    try {
      return scatter_in_own_order(packed, start, queue);
    } catch (const MemoryError&) {  // NOLINT(bugprone-empty-catch)
      // The copy may have taken its room.
    }
  }
  scatter_in_own_order(other->plan, start, queue);
}

}  // namespace strew::gpu
