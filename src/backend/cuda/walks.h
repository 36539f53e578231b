// Walks in the form that CUDA kernels take them.
#pragma once

#include "backend/cuda/kernels/common/declarations.h"
#include "backend/gpu/launch.h"
#include "backend/gpu/walks.h"
#include "core/fail.h"

namespace strew::cuda {

/// Whether a kernel can take it with 32-bit offsets.
inline bool is_narrow(const gpu::KernelWalk& steps) {
  return steps.walk.axes.size() <= kernels::ShortWalk::kAxes &&
         steps.walk.fits_32_bits({steps.inner, steps.second});
}

inline int offset_bytes_of(const gpu::KernelWalk& steps) { return is_narrow(steps) ? 4 : 8; }
inline int offset_bytes_of(const gpu::Launch& launch) {
  return launch.walk != nullptr ? offset_bytes_of(*launch.walk) : 0;
}

/// The unused axes stay as they were: kernels never read them.
template <int kAxes>
void encode(const Walk& walk, int offset_bytes, kernels::DeviceWalk<i64, kAxes>& encoded) {
  if (walk.axes.size() > kAxes) {
    fail<UnsupportedError>("{} elements are more than a GPU's limit of 2^48", walk.count());
  }
  for (int k = 0; k < kOperands; ++k) encoded.data[k] = walk.operands[k].at();
  encoded.count = walk.count();
  encoded.rank = walk.axes.size();
  gpu::encode_axes(walk, 8 * offset_bytes, /*in_bytes=*/false, encoded.axes);
}

/// For a walk that is part of a kernel's own arguments.
template <int kAxes>
kernels::DeviceWalk<i64, kAxes> encode_walk(const Walk& walk, int offset_bytes) {
  kernels::DeviceWalk<i64, kAxes> encoded{};
  encode(walk, offset_bytes, encoded);
  return encoded;
}

inline gpu::KernelWalk as_list(const Walk& walk) { return {.walk = walk, .is_list = true}; }

}  // namespace strew::cuda
