#pragma once

#include "backend/cuda/kernels/softmax/softmax_chunk.cuh"

namespace strew::kernels {

/// A team reads its part of a line in chunks, and then again from the end, which the caches still
/// hold. With a chunk to a part the bits are a cluster's, since parts merge in its order.
template <typename LineChunk, typename Walk>
void softmax_in_chunks(const SoftmaxArgs& args, const Walk& lines) {
  using Offset = typename Walk::Offset;
  using Summary = typename LineChunk::Summary;
  const Team team = LineChunk::team_of(args);
  LineChunk chunk(args, lines, team);

  const auto per_part = static_cast<Offset>(args.chunks_per_part);
  const Offset begin = static_cast<Offset>(blockIdx.y) * per_part;
  const Offset end = min(begin + per_part, static_cast<Offset>(args.chunks));
  const auto line = team.number<Offset>();
  const bool live = line < static_cast<Offset>(lines.count);
  Summary* const of_parts = static_cast<Summary*>(args.summaries) + i64{line} * gridDim.y;

  Summary summary;
  if (args.phase != SoftmaxPhase::Finish) {
    for (Offset c = begin; c < end; ++c) {
      chunk.load(c);
      summary.merge(chunk.summarise());
    }
  } else if (live) {
    const int mergers = gridDim.y <= kLargestCluster ? team.members_in_warp() : team.members();
#pragma unroll 1
    for (u32 p = team.member(); team.member() < mergers && p < gridDim.y; p += mergers) {
      summary.merge(of_parts[p]);
    }
  }
  summary = team.merge(summary, Cluster());
  if (args.phase == SoftmaxPhase::Summarise) {
    if (live && team.member() == 0) of_parts[blockIdx.y] = summary;
    return;
  }

  const typename LineChunk::Form form(summary, args.safe);
  for (Offset c = end - 1; c >= begin; --c) {
    if (c < end - 1 || args.phase == SoftmaxPhase::Finish) chunk.load(c);
    chunk.store(form);
  }
}

// softmax_lines: softmax along any dimension of any layout.
//
// Work:      a team holds a line in its registers, and so reads it once. If the grid has a second
//            dimension, it is a cluster whose blocks hold a chunk of the line each, and exchange
//            their summaries. With kChunked, that dimension counts the parts of a longer line.
// Requires:  what `Chunk` and `Team::merge` do. For several parts, room for a summary of each.
// Result:    the same bits for the same shape of team and grid, and the same alignment.
// Compiled:  per form, types, pack, kSlots, kChunked and class of walk, but not per team.
template <bool kLog, bool kBackward, typename Out, typename In, int kAlong, int kLines, int kSlots,
          bool kChunked, typename Walk>
__global__ void __launch_bounds__(kMostThreads)
    softmax_lines(const __grid_constant__ SoftmaxArgs args, const __grid_constant__ Walk lines) {
  using LineChunk = Chunk<kLog, kBackward, Out, In, kAlong, kLines, kSlots, Walk>;
  if constexpr (kChunked) {
    softmax_in_chunks<LineChunk>(args, lines);
  } else {
    const Cluster cluster(sizeof(typename LineChunk::Summary) << args.team.spacing_log2);
    const Team team = LineChunk::team_of(args);
    LineChunk chunk(args, lines, team);
    chunk.load(blockIdx.y);
    chunk.store(typename LineChunk::Form(team.merge(chunk.summarise(), cluster), args.safe));
  }
}

}  // namespace strew::kernels
