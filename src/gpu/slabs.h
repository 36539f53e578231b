#pragma once

#include <functional>

#include "plan/index.h"

namespace strew::gpu {

/// Whether the first axis of a gather runs along a row of the table and of the output.
inline bool moves_rows(const Walk& walk) { return walk.axes[0].stride == Offsets{1, 0, 1}; }

/// Calls `visit` on the parts of a gather, in an order that finds repeated rows in the cache.
void for_each_slab(const WordPlan& plan, int64_t cache_bytes,
                   const std::function<void(const Walk&)>& visit);

}  // namespace strew::gpu
