// The choice of a scatter's method. A choice that affects repeatable bits never reads `Abilities`.
#pragma once

#include "plan/index.h"

namespace strew::gpu {

enum class Method : uint8_t { Atomic, Exact, Sorted };

/// What a backend can do for one plan.
struct Abilities {
  /// Whether atomics can reduce its wide totals.
  bool has_atomic;
  /// The cache in which atomics are cheaper.
  int64_t cache_bytes;
  /// The most entries in a lane that one launch sorts.
  int64_t short_list;
};

Method method_for(const ScatterPlan& plan, const Abilities& abilities);

/// Whether the plan adds one list of real values, unscaled, into one line.
bool sums_one_list(const ScatterPlan& plan);

/// The scratch of `Method::Exact`.
int64_t exact_bytes(const ScatterPlan& plan);

}  // namespace strew::gpu
