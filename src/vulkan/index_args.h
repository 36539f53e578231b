#pragma once

#include "vulkan/steps.h"

namespace strew::vulkan {

/// For a table whose elements have `size` bytes.
inline kernels::TableArgs table_args(const TableAxis& table, int size, Window window,
                                     const Queue& queue) {
  return {table.bound, table.stride * size, window.start,
          window.size, queue.record(),      reinterpret_cast<uint64_t>(table.op),
          table.dim};
}

inline kernels::TableArgs table_args(const TableAxis& table, int size, const Queue& queue) {
  return table_args(table, size, {0, table.bound}, queue);
}

inline kernels::ValueArgs value_args(const ScatterPlan& plan) {
  const int size = plan.lanes.operands[kValues].size();
  return {plan.constant.value_or(Value{}).repeated(size).as<kernels::Bits>(),
          plan.alpha.value_or(Value{}).as<kernels::Bits>(), plan.conjugate ? 1U : 0U,
          plan.options.include_self ? 1U : 0U};
}

/// Whether every value is one integer that is added as it is, so that bins need only count.
inline bool only_counts(const ScatterPlan& plan) {
  const DType dtype = plan.dtype();
  return plan.sums() && plan.constant && is_integral(dtype) &&
         plan.lanes.operands[kValues].dtype == dtype;
}

/// The dtype that atomics add in. A count that cannot carry needs only the low half of its int64.
inline DType atomic_dtype(const ScatterPlan& plan, DType table) {
  const bool fits = plan.entries.extent * plan.lanes.count() <= UINT32_MAX;
  return plan.is_histogram && fits ? DType::Int32 : table;
}

/// The variant that adds atomically to the plan's table.
inline Variant atomic_variant(const ScatterPlan& plan) {
  return plan.sums() && plan.dtype() == DType::Float32 ? Variant::FloatAtomics : Variant::Plain;
}

}  // namespace strew::vulkan
