#pragma once

#include "cuda/kernels/softmax_chunk.cuh"

namespace strew::kernels {

// softmax_long: softmax of lines that do not fit in the registers of a block or a cluster.
//
// Work:      a team reads its part of a line in chunks, and then again from the end, which the
//            caches still hold.
// Requires:  what `Chunk` and `Team::merge` do. The grid's second dimension counts the parts of a
//            line; if there are several, `summaries` has room for one of each.
// Result:    the same bits for the same shape of team and parts, and the same alignment. With a
//            chunk to a part they are also a cluster's bits, since parts merge in its order.
// Compiled:  as softmax_lines.
template <bool kLog, bool kBackward, typename Out, typename In, int kAlong, int kLines, int kSlots,
          typename Walk>
__global__ void __launch_bounds__(kMostThreads)
    softmax_long(const __grid_constant__ SoftmaxLongArgs args, const __grid_constant__ Walk lines) {
  using Offset = typename Walk::Offset;
  using Held = Chunk<kLog, kBackward, Out, In, kAlong, kLines, kSlots, Walk>;
  using Summary = typename Held::Summary;
  const Team team = Held::team_of(args.line);
  Held chunk(args.line, lines, team);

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

  const typename Held::Form form(summary, args.line.safe);
  for (Offset c = end - 1; c >= begin; --c) {
    if (c < end - 1 || args.phase == SoftmaxPhase::Finish) chunk.load(c);
    chunk.store(form);
  }
}

}  // namespace strew::kernels
