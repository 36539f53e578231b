// The parts of a plan that kernels which follow an index take.
#pragma once

#include "backend/gpu/kernels/index.h"
#include "backend/gpu/queue.h"
#include "plan/index.h"

namespace strew::gpu {

using kernels::Window;

inline kernels::TableArgs table_args(const TableAxis& table, Window window, const Queue& queue) {
  return {.bound = table.bound,
          .stride = table.stride,
          .window = window,
          .record = queue.record(),
          .op = queue.blamed(table.op),
          .wrap = table.wraps ? table.bound : 0,
          .padding = table.padding.value_or(0),
          .has_padding = table.padding.has_value(),
          .dim = table.dim};
}

inline kernels::TableArgs table_args(const TableAxis& table, const Queue& queue) {
  return table_args(table, {0, table.bound}, queue);
}

inline kernels::ValueArgs value_args(const ScatterPlan& plan) {
  const int size = plan.lanes.operands[kValues].size();
  return {.constant = plan.constant.value_or(Value{}).repeated(size).as<kernels::Bits>(),
          .alpha = plan.alpha.value_or(Value{}).as<kernels::Bits>(),
          .has_alpha = plan.alpha.has_value(),
          .conjugate = plan.conjugate,
          .include_self = plan.options.include_self,
          .mean = plan.options.reduce == Reduce::Mean};
}

/// The type in which a kernel takes operand `k`: a plain word, if the plan only moves them.
inline DType element_type(const ScatterPlan& plan, int k) {
  const Operand& operand = plan.lanes.operands[k];
  return plan.moves_words() ? bits_dtype(operand.size()) : operand.dtype;
}

/// The bytes of one element's running total.
inline int total_size(const ScatterPlan& plan) {
  return std::max(size_of(wide_dtype(plan.dtype())), 4);
}

/// From one band to the next, if the plan sums floats into those, and otherwise 0. All of them lie
/// within 32 bits.
inline u32 band_stride(const ScatterPlan& plan) {
  const bool is_banded =
      plan.dtype() == DType::Int64 && is_floating(plan.lanes.operands[kValues].dtype);
  return is_banded ? static_cast<u32>(plan.lanes.count() * plan.table.bound) : 0;
}

/// One walk over every entry, in the widest words if the plan only moves them.
inline WordPlan flattened(const ScatterPlan& plan) {
  return plan.moves_words() ? plan_words(plan) : WordPlan{plan.flatten(), plan.table};
}

/// A stage's cells in the order of the output. Each operand still starts where it did.
inline Walk in_output_order(const Walk& cells) {
  Walk ordered = cells;
  ordered.axes.truncate(0);
  for (const Axis& axis : cells.axes) ordered.axes.insert(ordered.place_of(axis), axis);
  ordered.merge();
  return ordered;
}

/// Into how many successive waves of blocks to cut a scatter. Where lanes follow one another, each
/// wave then works on a part of the table that stays in the cache.
inline int64_t waves_for(const ScatterPlan& plan, const Limits& limits) {
  constexpr int64_t kFewestLines = 4;
  // The entries pass through it too, and a line of it may hold one sector of the table.
  constexpr int64_t kPartsOfCache = 8;
  int64_t lines = 1;
  const auto& axes = plan.lanes.axes;
  for (int d = plan.lanes.place_of(plan.located()); d < axes.size(); ++d) lines *= axes[d].extent;
  if (lines < kFewestLines) return 1;
  const int64_t reach = plan.lanes.span_of(kTable, {plan.table.reach()}).reach();
  const int64_t bytes = std::min(reach * size_of(plan.dtype()),
                                 plan.lanes.count() * plan.entries.extent * kSectorBytes);
  return 1 + bytes / (limits.cache_bytes / kPartsOfCache);
}

/// Whether the first axis of a gather runs along a row of the table and of the output.
inline bool moves_rows(const Walk& walk) { return walk.axes[0].stride == Offsets{1, 0, 1}; }

}  // namespace strew::gpu
