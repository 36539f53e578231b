// The variant of a kernel that a plan needs. Each throws `UnsupportedError` if the device has none.
#pragma once

#include "backend/gpu/kernels/types.h"
#include "backend/gpu/limits.h"
#include "core/fail.h"
#include "plan/copy.h"
#include "plan/index.h"

namespace strew::gpu {

using kernels::Variant;

/// For arithmetic in these dtypes.
inline Variant variant_for(const char* op, std::initializer_list<DType> dtypes,
                           const Limits& limits) {
  for (const DType dtype : dtypes) {
    if (dtype != DType::Float64 && dtype != DType::Complex128) continue;
    if (limits.has_float64) return Variant::Float64;
    fail<UnsupportedError>(
        "{}: this Vulkan device has no float64 arithmetic, so it can only move {} unconverted", op,
        dtype);
  }
  return Variant::Plain;
}

inline Variant variant_for(const CopyPlan& plan, const Limits& limits) {
  const DType to = plan.walk.operands[kDst].dtype;
  const DType from = plan.walk.operands[kSrc].dtype;
  return to == from ? Variant::Plain : variant_for("copy", {to, from}, limits);
}

inline Variant variant_for(const ScatterPlan& plan, const Limits& limits) {
  if (plan.options.reduce == Reduce::Set) return Variant::Plain;
  return variant_for(plan.table.op, {plan.dtype(), plan.lanes.operands[kValues].dtype}, limits);
}

}  // namespace strew::gpu
