// The arguments that kernels on sorted members share.
#pragma once

#include "core/arithmetic.h"
#include "cuda/index_args.h"
#include "cuda/kernels/group_arguments.h"
#include "gpu/sorting.h"

namespace strew::cuda {

/// For a walk of `steps` packs.
inline kernels::PieceArgs piece_args(const gpu::Level& level, const gpu::Level& next, int64_t steps,
                                     int64_t groups, const Queue& queue) {
  const auto encode = [](const gpu::Level& each) {
    return kernels::Level{const_cast<Member*>(each.members), each.totals,
                          static_cast<u32>(each.count)};
  };
  const int64_t span = gpu::span_for(steps, level.count, queue.limits().multiprocessors);
  return {encode(level), encode(next), static_cast<u32>(span), UINT32_MAX,
          static_cast<u32>(groups)};
}

inline Grid grid_for(const kernels::PieceArgs& args, int64_t steps) {
  return {ceil_div(steps * ceil_div(args.level.count, args.span), kernels::kThreads)};
}

inline kernels::RowList row_list(const EntryList& rows, const TableAxis& source,
                                 const Queue& queue) {
  return {table_args(source, queue), rows.at(0), rows.stride, rows.data.dtype == DType::Int64};
}

}  // namespace strew::cuda
