#pragma once

#include "vulkan/steps.h"

namespace strew::vulkan {

/// A walk's rows, cut into the slots of kernels/slots.glsl.
struct Slots {
  Slots(const Walk& walk, int widest)
      : count(gpu::slot_length(walk, widest)),
        ragged(!gpu::stays_aligned(walk, kDst, count, 1) || walk.axes[0].extent % count != 0),
        steps(count > 1 ? gpu::slots_of(walk, count) : walk, {{count, walk.axes[0].stride}}) {}

  /// Elements in a slot.
  int count;
  /// Whether a row may start or end inside one.
  bool ragged;
  Steps steps;
};

}  // namespace strew::vulkan
