// Cutting the lines of a softmax into the packs that a GPU's threads load.
#pragma once

#include "plan/softmax.h"

namespace strew::gpu {

struct LinePacks {
  /// A pack is `along` elements of each of `lines` neighbouring lines. One of the two is 1.
  int along = 1;
  int lines = 1;
  /// Whether a row may start or end inside a pack.
  bool ragged = false;
  /// How many threads apart a team's members lie, so that neighbours read neighbouring lines.
  int spacing = 1;
  /// The most that a line has.
  int64_t packs = 0;
  /// The smallest team whose accesses suit memory.
  int64_t fewest_members = 1;
};

/// A team is too large for a short row if its members would get fewer than `packs_each`.
LinePacks pack_lines(const SoftmaxPlan& plan, int packs_each);

}  // namespace strew::gpu
