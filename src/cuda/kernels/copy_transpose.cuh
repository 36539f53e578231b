#pragma once

#include "cuda/kernels/pack.cuh"
#include "cuda/kernels/walk.cuh"

namespace strew::kernels {

// copy_transpose: turns tiles in shared memory, so that both sides move whole cache lines.
//
// Work:      a block moves one tile of kRows x kColumns cells. A cell is kCell x kCell elements,
//            read and written as kCell words and turned in registers, so narrow types move as
//            words too.
// Requires:  `tiles` steps through the tiles' corners, counting them in kColumn and kRow. If kCell
//            is above 1, it divides both extents, and both sides are dense and aligned to it.
// Compiled:  per pair of types, shape of tile and class of walk.
// Otherwise: copy_rows, when a tile would be mostly empty.
template <typename To, typename From, int kCell, int kRows, int kColumns, typename Walk>
__global__ void __launch_bounds__(kThreads)
    copy_transpose(const CopyTransposeArgs args, const __grid_constant__ Walk tiles) {
  using Offset = typename Walk::Offset;
  using Read = Pack<From, kCell>;
  using Written = Pack<To, kCell>;
  constexpr int kSweeps = kRows * kColumns / kThreads;
  constexpr int kPadding = kRows < kWarp ? kWarp / kRows : 1;  // Spreads a warp over the banks.
  __shared__ Written tile[kCell][kRows][kColumns + kPadding];

  const Place<Offset> corner = locate(tiles, static_cast<Offset>(blockIdx.x));
  const Offset columns = static_cast<Offset>(args.columns.extent) - corner[kColumn];
  const Offset rows = static_cast<Offset>(args.rows.extent) - corner[kRow];

  if (const auto row = static_cast<int>(threadIdx.x % kRows); row * kCell < rows) {
    const auto column_of = [](int sweep) {
      return static_cast<int>(threadIdx.x / kRows) + sweep * (kThreads / kRows);
    };
    const auto column_stride = static_cast<Offset>(args.columns.src_stride);
    const Offset start = corner[kSrc] + row * kCell * static_cast<Offset>(args.rows.src_stride);
    Read cells[kSweeps][kCell] = {};
#pragma unroll
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
      const int first = column_of(sweep) * kCell;
#pragma unroll
      for (int c = 0; c < kCell; ++c) {
        const From* from = operand<From>(tiles, kSrc) + (start + (first + c) * column_stride);
        if (first < columns) cells[sweep][c] = *reinterpret_cast<const Read*>(from);
      }
    }
#pragma unroll
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
#pragma unroll
      for (int r = 0; r < kCell; ++r) {
        tile[r][row][column_of(sweep)] = Written::of(
            [&](int c) { return conjugate_if<To>(args.conjugate, cells[sweep][c][r]); });
      }
    }
  }
  __syncthreads();

  const auto column = static_cast<int>(threadIdx.x % kColumns);
  if (column * kCell >= columns) return;
  const auto row_stride = static_cast<Offset>(args.rows.dst_stride);
  const Offset start = corner[kDst] + column * kCell * static_cast<Offset>(args.columns.dst_stride);
#pragma unroll
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    const int row = static_cast<int>(threadIdx.x / kColumns) + sweep * (kThreads / kColumns);
#pragma unroll
    for (int r = 0; r < kCell; ++r) {
      To* to = operand<To>(tiles, kDst) + (start + (row * kCell + r) * row_stride);
      if (row * kCell < rows) *reinterpret_cast<Written*>(to) = tile[r][row][column];
    }
  }
}

}  // namespace strew::kernels
