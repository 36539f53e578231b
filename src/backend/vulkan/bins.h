// The host's side of bins.glsl and atomics.glsl.
#pragma once

#include "backend/vulkan/strategies.h"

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

/// A table of `own_dtype`, as atomics add to it. A count that cannot carry needs only the low half
/// of each int64.
struct AtomicTable {
  AtomicTable(const ScatterPlan& plan, DType own_dtype, const TableAxis& own_axis)
      : dtype(own_dtype), axis(own_axis) {
    if (!plan.is_histogram || plan.entries.extent * plan.lanes.count() > UINT32_MAX) return;
    dtype = DType::Int32;
    axis.stride *= size_of(own_dtype) / size_of(dtype);
  }

  DType dtype;
  TableAxis axis;
};

/// The variant that adds atomically to the plan's table.
inline Variant atomic_variant(const ScatterPlan& plan) {
  if (!plan.sums() || !is_floating(plan.dtype())) return Variant::Plain;
  return plan.dtype() == DType::Float64 ? Variant::Float64Atomics : Variant::FloatAtomics;
}

}  // namespace strew::vulkan
