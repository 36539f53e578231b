#pragma once

#include "cuda/kernels/softmax_chunk.cuh"

namespace strew::kernels {

// softmax_lines: softmax along any dimension of any layout, with each line read once.
//
// Work:      a team holds a line in its registers. If the grid has a second dimension, it is a
//            cluster whose blocks hold a chunk of the line each, and exchange their summaries.
// Requires:  what `Chunk` and `Team::merge` do.
// Result:    the same bits for the same shape of team and cluster, and the same alignment.
// Compiled:  per form, types, pack, kSlots and class of walk. Teams are shaped at run time.
// Otherwise: softmax_long.
template <bool kLog, bool kBackward, typename Out, typename In, int kAlong, int kLines, int kSlots,
          typename Walk>
__global__ void __launch_bounds__(kMostThreads)
    softmax_lines(const __grid_constant__ SoftmaxArgs args, const __grid_constant__ Walk lines) {
  using Held = Chunk<kLog, kBackward, Out, In, kAlong, kLines, kSlots, Walk>;
  const Cluster cluster(sizeof(typename Held::Summary) << args.team.spacing_log2);
  const Team team = Held::team_of(args);
  Held chunk(args, lines, team);
  chunk.load(blockIdx.y);
  chunk.store(typename Held::Form(team.merge(chunk.summarise(), cluster), args.safe));
}

}  // namespace strew::kernels
