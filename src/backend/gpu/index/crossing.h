// A scatter follows its values through memory, unless their layout crosses that of the index or the
// table. A scattered write costs more than a scattered read, and a tiled copy less than either.
#pragma once

#include "backend/gpu/limits.h"
#include "plan/copy.h"
#include "plan/index.h"

namespace strew::gpu {

struct Reordering {
  ScatterPlan plan;
  /// Of a copy of the values in the new order, or 0 if none would pay.
  int64_t packed_bytes;
};

/// The plan in the order of its index or its table, if that moves fewer sectors.
std::optional<Reordering> reordered(const ScatterPlan& plan, const Limits& limits);

/// Has `plan` read its values from `scratch`, and returns the copy that puts them there.
CopyPlan pack_values(ScatterPlan& plan, std::byte* scratch);

}  // namespace strew::gpu
