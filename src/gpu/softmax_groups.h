// A softmax of groups on any GPU. One reduction of the sorted members summarises each group into
// scratch, and one pass in the order of memory maps every element with its group's summary.
#pragma once

#include <functional>

#include "gpu/reduce.h"

namespace strew::gpu {

/// Some of a plan's lines, in packs of `width`.
struct SoftmaxSlab {
  int width;
  /// Operand `kSerial` numbers the packs.
  Walk packs;
  /// The packs of every entry. Operand `kSerial` has the entry above `pack_bits` bits of pack.
  Walk cells;
  int pack_bits;
  /// A summary for each group and line. Those of empty groups are never touched.
  std::byte* summaries;
};

class SoftmaxSlabs {
 public:
  explicit SoftmaxSlabs(const GroupSoftmaxPlan& plan);

  /// Their scratch starts that of the slabs.
  const Levels& levels() const { return levels_; }
  int64_t bytes() const { return level_bytes_ + lines_ * plan_.groups.size * levels_.total_bytes; }

  /// Packs are no wider than `widest`.
  void for_each(std::byte* scratch, int widest,
                const std::function<void(const SoftmaxSlab&)>& visit) const;

 private:
  const GroupSoftmaxPlan& plan_;
  Levels levels_;
  int64_t level_bytes_;
  int64_t lines_;
};

template <typename Queue>
void softmax_groups(const GroupSoftmaxPlan& plan, Queue& queue) {
  const SoftmaxSlabs slabs(plan);
  const Scratch scratch = queue.scratch(slabs.bytes());
  clear_members(slabs.levels(), scratch.data(), queue);
  const auto run = [&](const SoftmaxSlab& slab) {
    const auto summarise = [&](const Level& level, const Level& next) {
      softmax_pieces(plan, slab, level, next, queue);
    };
    slabs.levels().for_each(plan.groups.members, slab.packs.count() * slab.width, scratch.data(),
                            std::cref(summarise));
    softmax_spread(plan, slab, queue);
  };
  slabs.for_each(scratch.data(), widest_pack(queue.limits()), std::cref(run));
}

}  // namespace strew::gpu
