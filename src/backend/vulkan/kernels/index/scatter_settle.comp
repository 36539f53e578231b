#version 460
// scatter_settle: ends a staged scatter, rounding each accumulator into the output once.
//
// Work:      a step is kCount neighbouring accumulators with one count.
// Requires:  counts, for a mean or without include_self. Packs above 1 are aligned on both sides.
// Result:    elements that no entry named keep their bits.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/reducers.glsl"
#include "backend/vulkan/kernels/common/walk.glsl"

const uint kWideType = WIDE_DTYPE(kType);

void settle_pack(uint step) {
  if (step >= walk.count) return;
  const i64vec4 at = locate(step);
  const bool has_counts = walk.first[kCounts] != 0;
  const uvec4 totals = load(at[kTotals], kCount * SIZE_OF(kWideType));
  const uvec4 selves = load(at[kOut], kCount * SIZE_OF(kType));
  const int64_t count = has_counts ? int64_of(load(at[kCounts], 8)) : 1l;
  if (count == 0) return;

  uvec4 results = uvec4(0);
  UNROLLED for (uint i = 0; i < kCount; ++i) {
    const uvec4 total = element(totals, SIZE_OF(kWideType), i);
    uvec4 value = element(selves, SIZE_OF(kType), i);
    // Without counts, an untouched accumulator shows that no entry came.
    if (has_counts || total != identity(kReduce, kWideType)) {
      value = settle(kReduce, kType, value, total, count, args.include_self);
    }
    insert(results, SIZE_OF(kType), i, value);
  }
  if (results != selves) store(at[kOut], kCount * SIZE_OF(kType), results);
}

void main() { UNROLLED for (uint u = 0; u < kUnroll; ++u) settle_pack(own_step(u, kUnroll)); }
