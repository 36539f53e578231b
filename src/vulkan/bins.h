// The host's side of kernels/bins.glsl and kernels/atomics.glsl.
#pragma once

#include "vulkan/queue.h"

namespace strew::vulkan {

/// The bytes of shared memory for bins. A kernel has a few other words, and a core should hold
/// several workgroups.
inline int64_t bin_room(const Limits& limits) {
  return std::min(limits.shared_bytes, 48 << 10) - 16;
}

/// Whether every value is one integer that is added as it is, so that bins need only count.
inline bool only_counts(const ScatterPlan& plan) {
  const DType dtype = plan.dtype();
  return plan.sums() && plan.constant && is_integral(dtype) &&
         plan.lanes.operands[kValues].dtype == dtype;
}

inline int bin_size(const ScatterPlan& plan) {
  return only_counts(plan) ? 4 : size_of(plan.dtype());
}

/// The dtype that atomics add in. A count that cannot carry needs only the low half of its int64.
inline DType atomic_dtype(const ScatterPlan& plan, DType table) {
  const bool fits = plan.entries.extent * plan.lanes.count() <= UINT32_MAX;
  return plan.is_histogram && fits ? DType::Int32 : table;
}

/// The variant that adds atomically to the plan's table.
inline Variant atomic_variant(const ScatterPlan& plan) {
  if (!plan.sums() || !is_floating(plan.dtype())) return Variant::Plain;
  return plan.dtype() == DType::Float64 ? Variant::Float64Atomics : Variant::FloatAtomics;
}

}  // namespace strew::vulkan
