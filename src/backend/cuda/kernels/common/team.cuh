#pragma once

#include "backend/cuda/kernels/common/cluster.cuh"
#include "backend/cuda/kernels/common/warp.cuh"

namespace strew::kernels {

/// Threads of a block that share a line. Their number and spacing are powers of two, the spacing is
/// at most a warp, and a block holds a whole number of interleaved sets of teams.
///
/// A `Summary` starts empty, and has `merge(other)` and `merge_in_warp(team)`. Every merge is made
/// in a fixed order, and gives each member the same bits.
class Team {
 public:
  explicit Team(TeamShape shape)
      : shape_(shape), spacing_(1 << shape.spacing_log2), span_(spacing_ << shape.members_log2) {}

  int members() const { return 1 << shape_.members_log2; }
  int members_in_warp() const { return kWarp >> shape_.spacing_log2; }
  int member() const { return (thread() >> shape_.spacing_log2) & (members() - 1); }

  /// This team's number in the grid's first dimension.
  template <typename Offset>
  Offset number() const {
    const auto teams_in_block = static_cast<int>(blockDim.x >> shape_.members_log2);
    const int in_block = ((thread() & -span_) >> shape_.members_log2) + column();
    return static_cast<Offset>(blockIdx.x) * teams_in_block + in_block;
  }

  /// Folds each of `values` over the members in this warp. `combine` is commutative.
  template <typename T, int kCount, typename Combine>
  void reduce_in_warp(T (&values)[kCount], Combine combine) const {
#pragma unroll 1
    for (int distance = spacing_; distance < min(span_, kWarp); distance *= 2) {
      for (T& value : values) value = combine(value, __shfl_xor_sync(kWholeWarp, value, distance));
    }
  }

  /// Merges the members' summaries, and then those of the same team in each block of `cluster`,
  /// which needs one set of teams to fill a block. The whole block calls it once. Shared memory has
  /// room for a summary of each interleaved team, for each warp and each block of the cluster.
  template <typename Summary>
  Summary merge(Summary summary, const Cluster& cluster) const {
    summary.merge_in_warp(*this);
    if (span_ <= kWarp) return summary;

    Summary* const of_blocks = dynamic_shared_memory<Summary>() + column();
    Summary* const of_warps =
        of_blocks + (cluster.blocks() + (thread() & -span_) / kWarp) * spacing_;
    const int warp = (thread() & (span_ - 1)) / kWarp;
    if (lane_number() < spacing_) of_warps[warp * spacing_] = summary;
    cluster.wait_for_start();
    __syncthreads();

    if (warp == 0) {
      summary = merge_list(of_warps, span_ / kWarp);
      if (cluster.blocks() > 1) {
        for (int block = member(); block < cluster.blocks(); block += members_in_warp()) {
          cluster.send(summary, of_blocks + cluster.block() * spacing_, block);
        }
        cluster.receive();
        summary = merge_list(of_blocks, cluster.blocks());
      }
      if (lane_number() < spacing_) *of_warps = summary;
    }
    __syncthreads();
    return *of_warps;
  }

 private:
  static int thread() { return static_cast<int>(threadIdx.x); }
  int column() const { return thread() & (spacing_ - 1); }

  /// For the team's first warp.
  template <typename Summary>
  Summary merge_list(const Summary* list, int count) const {
    Summary summary;
#pragma unroll 1
    for (int i = member(); i < count; i += members_in_warp()) summary.merge(list[i * spacing_]);
    summary.merge_in_warp(*this);
    return summary;
  }

  TeamShape shape_;
  int spacing_;
  int span_;
};

}  // namespace strew::kernels
