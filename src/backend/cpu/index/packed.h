// A gather or a scatter whose table and values run through memory in different orders would use a
// cache line for each element of one. So the one that it reads is first packed in the other's
// order, by the tiles of a permutation. These choices follow from the plan alone.
#pragma once

#include "plan/index.h"
#include "strew/stream.h"

namespace strew::cpu {

/// Whether a gather gains by packing its table.
bool table_crosses_the_values(const IndexPlan& plan);
/// Whether a scatter gains by packing its values.
bool values_cross_the_table(const ScatterPlan& plan);

/// How many lanes to pack at a time, or 0 if too few would fit.
int64_t lanes_to_pack(const IndexPlan& plan, int64_t lane_bytes);

/// Copies operand `k` of a plan, its values or its table, to `buffer` in the order of the other.
/// Then points the plan there.
void pack_operand(IndexPlan& plan, int k, std::byte* buffer, const Stream& stream);

}  // namespace strew::cpu
