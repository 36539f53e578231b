#pragma once

#include "backend/cuda/kernels/common/pack.cuh"
#include "backend/cuda/kernels/common/walk.cuh"
#include "backend/cuda/kernels/copy/declarations.h"

namespace strew::kernels {

// copy_transpose: turns square tiles of two axes in shared memory, at any strides.
//
// Work:      a block moves one tile of 32 x 32 cells. A cell is kCell x kCell elements, read and
//            written as kCell words and turned in registers, so narrow types move as words too.
// Requires:  `tiles` steps through the tiles' corners, cut from the columns and then the rows. If
//            kCell is above 1, it divides both extents, and both sides are dense and aligned to it.
// Compiled:  per pair of types, kCell and class of walk.
// Otherwise: copy_tiles, or copy_rows when a tile would be mostly empty.
template <typename To, typename From, int kCell, typename Walk>
__global__ void __launch_bounds__(kThreads)
    copy_transpose(const CopyTransposeArgs args, const __grid_constant__ Walk tiles) {
  using Offset = typename Walk::Offset;
  using Read = Pack<From, kCell>;
  using Written = Pack<To, kCell>;
  constexpr int kWarps = kThreads / kWarp;
  constexpr int kSweeps = kWarp / kWarps;
  __shared__ Written tile[kCell][kWarp][kWarp + 1];  // Padded, to spread a warp over the banks.

  const Place<Offset> corner = locate(tiles, static_cast<Offset>(blockIdx.x));
  const Offset columns = static_cast<Offset>(args.columns.extent) - corner[kCut];
  const Offset rows = static_cast<Offset>(args.rows.extent) - corner[kCut + 1];
  const auto lane = static_cast<int>(threadIdx.x % kWarp);
  const auto cell_of = [](int sweep) {
    return static_cast<int>(threadIdx.x / kWarp) + sweep * kWarps;
  };

  if (lane * kCell < rows) {
    const auto column_stride = static_cast<Offset>(args.columns.src_stride);
    const Offset start = corner[kSrc] + lane * kCell * static_cast<Offset>(args.rows.src_stride);
    Read cells[kSweeps][kCell] = {};
#pragma unroll
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
      const int first = cell_of(sweep) * kCell;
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
        tile[r][lane][cell_of(sweep)] = Written::of(
            [&](int c) { return conjugate_if<To>(args.conjugate, cells[sweep][c][r]); });
      }
    }
  }
  __syncthreads();

  if (lane * kCell >= columns) return;
  const auto row_stride = static_cast<Offset>(args.rows.dst_stride);
  const Offset start = corner[kDst] + lane * kCell * static_cast<Offset>(args.columns.dst_stride);
#pragma unroll
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    const int row = cell_of(sweep);
#pragma unroll
    for (int r = 0; r < kCell; ++r) {
      To* to = operand<To>(tiles, kDst) + (start + (row * kCell + r) * row_stride);
      if (row * kCell < rows) *reinterpret_cast<Written*>(to) = tile[r][row][lane];
    }
  }
}

}  // namespace strew::kernels
