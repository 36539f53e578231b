// How the threads of a block share out lines: those of a softmax, or the rows of dot products.
#pragma once

#include "backend/gpu/kernels/common.h"
#include "backend/gpu/limits.h"
#include "core/arithmetic.h"
#include "plan/softmax.h"

namespace strew::gpu {

/// A team is the threads that share a line. All three numbers are powers of two.
struct Teams {
  int members = 1;
  /// How many threads apart its members lie, so that neighbours read neighbouring lines.
  int spacing = 1;
  /// In a block.
  int threads = kernels::kThreads;

  kernels::TeamShape shape() const { return {floor_log2(members), floor_log2(spacing)}; }
  int64_t blocks_for(int64_t teams) const { return ceil_div(teams, threads / members); }

  /// In a shader, each warp passes on a summary for each line that it has a part of.
  int exchanges(const Limits& limits) const {
    const bool spans_warps = members > 1 && members * spacing > limits.warp;
    return spans_warps ? threads / std::max(limits.warp / spacing, 1) : 1;
  }
  /// On CUDA, so does each block of a cluster.
  int shared_bytes(int summary_bytes, int cluster_blocks, const Limits& limits) const {
    return (threads / limits.warp + cluster_blocks) * spacing * summary_bytes;
  }
};

/// A softmax's lines, cut into the packs that threads load.
struct LinePacks {
  /// A pack is `along` elements of each of `lines` neighbouring lines. One of the two is 1.
  int along = 1;
  int lines = 1;
  /// Whether a row may start or end inside a pack.
  bool ragged = false;
  /// As in `Teams`.
  int spacing = 1;
  /// The most that a line has.
  int64_t packs = 0;
  /// The smallest team whose accesses suit memory.
  int64_t fewest_members = 1;
};

/// A team is too large for a short row if its members would get fewer than `packs_each`.
LinePacks pack_lines(const SoftmaxPlan& plan, int packs_each);

/// About as many of the largest blocks as a large GPU runs at once. Fewer lines are cut into parts.
/// It is a constant so that the number of multiprocessors cannot change the order of a sum.
inline constexpr int64_t kBusyBlocks = 128;

struct SoftmaxTeams : Teams {
  /// Teams whose members hold `held` packs each.
  SoftmaxTeams(const LinePacks& packs, int64_t team_size, int64_t held);

  LinePacks packing;
  /// The packs that a member holds. A team's make a chunk.
  int slots;
  int64_t chunks;
  /// The chunks that one team takes.
  int64_t chunks_per_part = 1;
  /// Whether registers hold a whole line: each chunk has a block, in a cluster if there are
  /// several.
  bool hold_line = true;
};

}  // namespace strew::gpu
