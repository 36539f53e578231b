// What kernels need to know of a walk.
#pragma once

#include "backend/gpu/kernels/common.h"
#include "plan/walk.h"

namespace strew::gpu {

/// That of `DeviceAxis`, for steps that are counted in `bits`.
uint64_t multiplier_for(int64_t extent, int bits);

/// Writes the axes of a merged walk, and at least two, for steps that are counted in `bits`.
/// Offsets count elements, unless they are `in_bytes`.
void encode_axes(const Walk& walk, int bits, bool in_bytes, kernels::DeviceAxis* encoded);

/// Whether operand `k` starts on a boundary between packs of `count`, at every step of `walk` from
/// axis `first` on.
bool stays_aligned(const Walk& walk, int k, int count, int first = 0);

/// Whether every line of `view` along `dim` starts on such a boundary.
bool has_aligned_lines(const ConstView& view, int dim, int count);

/// Whether each `count` steps along axis `d` are one aligned word of operand `k`.
bool has_words(const Walk& walk, int k, int count, int d = 0);

/// How packs of operand `k` lie, when those of `like` are aligned. They are `count` steps `along`,
/// and start at the steps of `starts` from axis `first` on.
kernels::Access access_of(int k, int like, int count, const Axis& along, const Walk& starts,
                          int first);

/// Of operand `k`, if it also moves along `inner`.
kernels::Bounds bounds_of(const Walk& walk, int k, const Axis& inner = kUnitAxis);

}  // namespace strew::gpu
