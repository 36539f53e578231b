#pragma once

#include "vulkan/steps.h"

namespace strew::vulkan {

/// For a table whose elements have `size` bytes.
inline kernels::TableArgs table_args(const TableAxis& table, int size, Window window,
                                     const Queue& queue) {
  return {table.bound,
          table.stride * size,
          window.start,
          window.size,
          queue.record(),
          reinterpret_cast<uint64_t>(table.op),
          table.padding.value_or(0),
          table.padding ? 1U : 0U,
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

}  // namespace strew::vulkan
