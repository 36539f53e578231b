#version 460
// index_bucket: the bin of each value in a histogram.
//
// Work:      a thread loads several values, and then stores their bins.
// Result:    that of core/buckets.h, since every step is correctly rounded.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "backend/vulkan/kernels/common/number.glsl"
#include "backend/vulkan/kernels/common/reducers.glsl"
#include "backend/vulkan/kernels/common/walk.glsl"

const uint kWide = WIDE_DTYPE(kType);

uvec4 above_low(uvec4 x) { return add_reals(kWide, x, pack_of(args.low) ^ sign_bit(kWide)); }

int bucket_of(uvec4 x) {
  const uvec4 high = pack_of(args.high);
  if (is_nan(kWide, x) || is_less(kWide, x, pack_of(args.low), false) ||
      is_less(kWide, high, x, false)) {
    return args.bins;
  }
  const uvec4 scaled = multiply_reals(kWide, above_low(x), rounded_to(kWide, Number(args.bins)));
  return min(int(number_of(kWide, divide_reals(kWide, scaled, above_low(high)))), args.bins - 1);
}

void main() {
  i64vec4 at[kUnroll];
  uvec4 x[kUnroll];
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    at[u] = locate(min(own_step(u, kUnroll), walk.count - 1));
    x[u] = load(at[u][kSrc], SIZE_OF(kType));
  }
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    if (own_step(u, kUnroll) >= walk.count) continue;
    store(at[u][kDst], SIZE_OF(kBinType), pack_of(uint(bucket_of(widened(kType, x[u])))));
  }
}
