#pragma once

#include "plan/index.h"
#include "strew/stream.h"

namespace strew::cpu {

/// A gather or a scatter whose table and values run through memory in different orders would use a
/// cache line for each element of one. So that one is first copied into the other's order, by the
/// tiles of a permutation, and up to this many bytes at a time.
inline constexpr int64_t kPackedBytes = 4 << 20;

/// Copies operand `k` of a plan, its values or its table, to `buffer` in the order of the other.
/// Then points the plan there.
void pack_operand(IndexPlan& plan, int k, std::byte* buffer, const Stream& stream);

}  // namespace strew::cpu
