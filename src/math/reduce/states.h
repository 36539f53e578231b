// What the parts of a lane leave for a later launch.
#pragma once

#include "math/families.h"
#include "math/kernels/reduce.h"

namespace strew::math {

/// A thread's share of a lane is bounded, for the sake of its rounding errors and of watchdogs.
inline constexpr int64_t kMostThreadSteps = 1024;

/// The threads that read one run of memory. More would move no longer a burst.
inline constexpr int64_t kThreadsOfARun = 32;

/// As `State` in fold.glsl: the values, and then any tallies in the same layout.
class States {
 public:
  States(Fold fold, DType type, int64_t count, Queue& queue)
      : dtype_(bits_dtype(size_of(wide_dtype(type)) * (is_pair(fold) ? 2 : 1))),
        bytes_(round_up(count * size_of(dtype_), kWidestWord)),
        scratch_(queue.scratch(bytes_ * (has_tally(fold) ? 2 : 1))) {}

  Operand first() const { return {scratch_.data(), dtype_}; }
  int64_t tally_distance() const { return bytes_; }

 private:
  static bool is_pair(Fold fold) { return fold == Fold::Moments || fold == Fold::GradientSums; }
  static bool has_tally(Fold fold) {
    return fold == Fold::Moments || fold == Fold::LeastAt || fold == Fold::GreatestAt;
  }

  DType dtype_;
  int64_t bytes_;
  Scratch scratch_;
};

/// For `lanes` that want `members` each. Up to `interleaved` neighbouring threads take neighbouring
/// lanes, which is for lanes that lie closer together than their entries do.
inline Teams teams_for(int64_t lanes, int64_t members, int64_t interleaved) {
  const int64_t spacing = std::min(ceil_pow2(lanes), interleaved);
  return {std::min(ceil_pow2(members), kernels::kThreads / spacing), spacing};
}

/// Whether a team spans several subgroups.
inline bool exchanges(const Teams& teams, const Queue& queue) {
  return teams.members > 1 && teams.members * teams.spacing > queue.limits().warp;
}

}  // namespace strew::math
