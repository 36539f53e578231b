#pragma once

#include "plan/copy.h"
#include "strew/stream.h"

namespace strew::cpu {

/// The bytes that a copy reads and writes.
double traffic_of(const Walk& walk);

/// Gives operand `k` dense strides in the order of operand `like`, or zero wherever operand
/// `repeating` stays put.
void pack_like(Walk& walk, int k, int like, int repeating);

/// Moves elements unchanged from `kSrc` to `kDst` on the calling thread, in any layout. They should
/// be few enough to stay in the cache.
void move_cached(const Walk& walk);

void copy_tiles(const CopyPlan& plan, const Stream& stream);

}  // namespace strew::cpu
