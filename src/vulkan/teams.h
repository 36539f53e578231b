#pragma once

#include "gpu/softmax.h"
#include "vulkan/queue.h"

namespace strew::vulkan {

/// How threads share the lines of a softmax. It fixes the order of each sum, so it follows the
/// sizes of a subgroup and a workgroup, and never the number of cores.
struct Teams : gpu::LinePacks {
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
