// CUDA's own kernels for copies, which go through tiles.
#pragma once

#include "backend/cuda/kernels/common/declarations.h"
#include "backend/gpu/kernels/copy.h"

namespace strew::kernels {

/// One dimension of a copy.
struct CopyAxis {
  i64 extent;
  i64 dst_stride;
  i64 src_stride;
};

struct CopyTransposeArgs {
  /// Where the destination and the source move fastest.
  CopyAxis columns;
  CopyAxis rows;
  Flag conjugate;
};

struct CopyTranspose {
  static constexpr char kName[] = "copy_transpose";
  using Arguments = CopyTransposeArgs;

  Constant<DType> to;
  Constant<DType> from;
  Constant<int> cell;
};

/// The most axes of a walk within a tile. More would not fit in a kernel's arguments.
inline constexpr int kTileAxes = 9;
/// The operands of such a walk: elements into the destination or source, and bytes into the tile.
inline constexpr int kInMemory = 0;
inline constexpr int kInTile = 1;

/// One side of a tile, as equal stretches of memory.
template <typename Offset>
struct Runs {
  DeviceWalk<Offset, kTileAxes> starts;
  i32 length;
  /// The elements that a run loses for each step that the last tile along a cut axis lacks.
  i32 loss[kCuts];
  /// The words of 16 bytes that threads are given in each run.
  Divisor words;
};

/// A run, as a block keeps it in shared memory.
template <typename Offset>
struct alignas(2 * sizeof(Offset)) Run {
  Offset in_memory;
  u16 in_tile;
  u16 length;
};

/// A table of where a run's elements lie in the tile has a row for each word of `count` elements.
/// The row covers the next word too, and takes an odd number of banks.
constexpr int column_table_pitch(int count) { return 2 * count + 2; }

template <typename Offset>
struct TileArgs {
  Runs<Offset> read;
  Runs<Offset> written;
  /// Walks along a written run, which moves `period_bytes` into the tile every `period` elements.
  DeviceWalk<Offset, kTileAxes> columns;
  Divisor period;
  i32 period_bytes;
  i64 cut_extent[kCuts];
  i32 cut_span[kCuts];
  Bounds source;
  i32 tile_bytes;
  /// Whether a written run may start or end inside a word.
  bool ragged;
  /// Whether the four quarters of a word of bytes come from four different banks.
  bool staggers;
  bool conjugate;
};

struct CopyTiles {
  static constexpr char kName[] = "copy_tiles";
  /// Its layout is the same for any `Offset`.
  using Arguments = TileArgs<i64>;

  Constant<DType> to;
  Constant<DType> from;
};

}  // namespace strew::kernels
