#pragma once

#include "vulkan/steps.h"
#include "vulkan/tune.h"

namespace strew::vulkan {

/// A walk's rows, cut into the slots of kernels/slots.glsl.
struct Slots {
  Slots(const Walk& walk, int widest)
      : count(gpu::slot_length(walk, widest)),
        ragged(!gpu::stays_aligned(walk, kDst, count, 1) || walk.axes[0].extent % count != 0),
        ends(gpu::row_ends(walk)),
        row{static_cast<int32_t>(walk.axes[0].extent), ends.shares_first ? 1U : 0U,
            ends.shares_last ? 1U : 0U},
        steps(gpu::slots_of(walk, count), {{count, walk.axes[0].stride}}) {}

  /// Whether the kernel should fetch the sectors at a row's ends.
  bool prefetches() const { return (ends.shares_first || ends.shares_last) && tune("PREF", 1); }

  /// Elements in a slot.
  int count;
  /// Whether a row may start or end inside one.
  bool ragged;
  gpu::RowEnds ends;
  kernels::RowArgs row;
  Steps steps;
};

}  // namespace strew::vulkan
