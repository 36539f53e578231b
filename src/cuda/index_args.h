#pragma once

#include "cuda/queue.h"

namespace strew::cuda {

inline kernels::TableArgs table_args(const TableAxis& table, const Queue& queue) {
  return {table.bound,
          table.stride,
          queue.record(),
          table.op,
          table.dim,
          table.padding.has_value(),
          table.padding.value_or(0)};
}

inline kernels::ValueArgs value_args(const ScatterPlan& plan) {
  return {plan.constant.value_or(Value{})
              .repeated(plan.lanes.operands[kValues].size())
              .as<kernels::Word128>(),
          plan.alpha.value_or(Value{}).as<kernels::Word128>(), plan.alpha.has_value(),
          plan.conjugate};
}

}  // namespace strew::cuda
