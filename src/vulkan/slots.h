#pragma once

#include "vulkan/steps.h"

namespace strew::vulkan {

/// A walk's rows, cut into the slots of kernels/slots.glsl.
struct Slots {
  Slots(const Walk& walk, int widest)
      : count(gpu::slot_length(walk, widest)),
        row_length(static_cast<int32_t>(walk.axes[0].extent)),
        ragged(!gpu::stays_aligned(walk, kDst, count, 1) || row_length % count != 0),
        steps(count > 1 ? gpu::slots_of(walk, count) : walk, {{count, walk.axes[0].stride}}) {}

  /// Elements in a slot.
  int count;
  int32_t row_length;
  /// Whether a row may start or end inside a slot.
  bool ragged;
  Steps steps;
};

}  // namespace strew::vulkan
