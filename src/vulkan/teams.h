#pragma once

#include "vulkan/queue.h"

namespace strew::vulkan {

/// How threads share the lines of a softmax. It fixes the order of each sum, so it follows the
/// sizes of a subgroup and a workgroup, and never the number of cores.
struct Teams {
  /// A pack is `along` elements of each of `lines` neighbouring lines. One of the two is 1.
  int along = 1;
  int lines = 1;
  /// Whether a row may start or end inside a pack.
  bool ragged = false;
  /// The teams that interleave, so that neighbouring threads read neighbouring lines.
  int spacing = 1;
  int members = 1;
  /// The packs that each member holds. A team's make a chunk.
  int slots = 1;
  int threads = 0;
  int64_t chunks = 1;
  /// The chunks that one team takes.
  int64_t chunks_per_part = 1;
};

Teams shape_teams(const SoftmaxPlan& plan, const Limits& limits);

}  // namespace strew::vulkan
