#pragma once

#include "cuda/queue.h"

namespace strew::cuda {

/// An axis with no `op` stands for indices that an earlier kernel has checked and reported.
inline kernels::TableArgs table_args(const TableAxis& table, const Queue& queue) {
  return {table.bound, table.stride, table.op != nullptr ? queue.record() : nullptr, table.op,
          table.dim};
}

}  // namespace strew::cuda
