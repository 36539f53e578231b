// Walks in the form that shaders take them.
#pragma once

#include "backend/gpu/launch.h"
#include "backend/gpu/walks.h"
#include "backend/vulkan/kernels/declarations.h"

namespace strew::vulkan {

/// Whether an offset in bytes needs more than 32 bits.
inline bool is_far(const gpu::KernelWalk& steps) {
  for (int k = 0; k < kOperands; ++k) {
    const int64_t reach = steps.walk.span_of(k, {steps.inner, steps.second}).reach();
    if (reach * steps.walk.operands[k].size() > INT32_MAX - kWidestWord) return true;
  }
  return false;
}

/// Into a `ByteWalk` or a `TileWalk`. The unused axes stay as they were.
template <typename Encoded>
void encode(const Walk& walk, Encoded& encoded) {
  encoded.count = walk.count();
  encoded.rank = walk.axes.size();
  gpu::encode_axes(walk, 32, /*in_bytes=*/true, encoded.axes);
}

}  // namespace strew::vulkan
