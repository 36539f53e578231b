// How the threads of a workgroup share lanes, in reductions, scans, norms and thin products.
#pragma once

#include "math/call.h"

namespace strew::math {

/// A thread's share of a lane is bounded, for the sake of its rounding errors and of watchdogs.
inline constexpr int64_t kMostThreadSteps = 1024;

/// The threads that read one run of memory. With more, its bursts would be no longer.
inline constexpr int64_t kThreadsOfARun = 32;

/// How a workgroup's threads form teams: `members` each, which lie `spacing` threads apart.
struct Teams {
  int64_t members;
  int64_t spacing;

  int threads() const { return std::max<int>(strew::kernels::kThreads, members * spacing); }
  int64_t workgroups_for(int64_t teams) const { return ceil_div(teams, threads() / members); }
  strew::kernels::TeamShape shape() const { return {floor_log2(members), floor_log2(spacing)}; }
};

/// For `lanes` that want `members` each. Up to `interleaved` neighbouring threads take neighbouring
/// lanes, which is for lanes that lie closer together than their entries do.
inline Teams teams_for(int64_t lanes, int64_t members, int64_t interleaved) {
  const int64_t spacing = std::min(ceil_pow2(lanes), interleaved);
  return {std::min(ceil_pow2(members), strew::kernels::kThreads / spacing), spacing};
}

/// Whether a team spans several subgroups.
inline bool exchanges(const Teams& teams, const Queue& queue) {
  return teams.members > 1 && teams.members * teams.spacing > queue.limits().warp;
}

}  // namespace strew::math
