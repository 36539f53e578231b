// How threads share out the lines of a softmax, for the kernels that hold a `Chunk`.
#pragma once

#include "gpu/softmax.h"

namespace strew::cuda {

/// About as many of the largest blocks as a large GPU runs at once. Fewer lines are cut into parts.
/// It is a constant so that the number of multiprocessors cannot change the order of a sum.
inline constexpr int64_t kBusyBlocks = 128;

struct Teams : gpu::LinePacks {
  int members = 1;
  /// In a block.
  int threads = 0;
  /// The packs that a member holds.
  int slots = 1;
  /// How many times a team's registers a line takes.
  int64_t chunks = 1;
  /// Whether each chunk gets a block of its own, in a cluster if there are several.
  bool hold_line = true;
};

/// The shape fixes the order of each sum.
Teams shape_teams(const SoftmaxPlan& plan, int cluster_blocks);

}  // namespace strew::cuda
