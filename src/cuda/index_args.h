#pragma once

#include "cuda/queue.h"

namespace strew::cuda {

inline kernels::TableArgs table_args(const TableAxis& table, const Queue& queue) {
  return {table.bound, table.stride, queue.record(), table.op, table.dim};
}

inline kernels::ValueArgs value_args(const ScatterPlan& plan) {
  return {plan.constant.value_or(Value{})
              .repeated(plan.lanes.operands[kValues].size())
              .as<kernels::Word128>(),
          plan.alpha.value_or(Value{}).as<kernels::Word128>(), plan.alpha.has_value(),
          plan.conjugate};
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

}  // namespace strew::cuda
