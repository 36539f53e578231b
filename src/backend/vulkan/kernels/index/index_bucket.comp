#version 460
// index_bucket: the bin of each value in a histogram.
//
// Work:      a thread loads several values, and then stores their bins.
// Result:    that of core/buckets.h, since a value near an edge has every step correctly rounded.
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

// By the device's own arithmetic, or negative if its errors could reach another bin. They are a few
// units in the last place, unless a number is near an end of float32's range.
int quick_bucket_of(uvec4 x) {
  const float kDoubt = 1.0 / (1 << 19);
  const float low = as_float(pack_of(args.low).x);
  precise const float range = as_float(pack_of(args.high).x) - low;
  precise const float above = as_float(x.x) - low;
  const float place = above * (float(args.bins) / range);
  const float doubt = (abs(place) + 1) * kDoubt;
  const float least = floor(place - doubt);
  if (kWide != kFloat32 || !(range > 1e-15 && range < 1e15)) return -1;
  if (place + doubt < 0 || least >= args.bins) return args.bins;
  return least == floor(place + doubt) ? int(least) : -1;
}

void main() {
  i64vec4 at[kUnroll];
  uvec4 x[kUnroll];
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    at[u] = locate(min(own_step(u, kUnroll), walk.count - 1));
    x[u] = load(at[u][kSrc], SIZE_OF(kType));
  }
  uint in_doubt = 0;
  UNROLLED for (uint u = 0; u < kUnroll; ++u) {
    if (own_step(u, kUnroll) >= walk.count) continue;
    const int bin = quick_bucket_of(widened(kType, x[u]));
    if (bin < 0) in_doubt |= 1u << u;
    if (bin >= 0) store(at[u][kDst], SIZE_OF(kBinType), pack_of(uint(bin)));
  }
  ROLLED for (; in_doubt != 0; in_doubt &= in_doubt - 1) {
    const i64vec4 own = locate(own_step(findLSB(in_doubt), kUnroll));
    const int bin = bucket_of(widened(kType, load(own[kSrc], SIZE_OF(kType))));
    store(own[kDst], SIZE_OF(kBinType), pack_of(uint(bin)));
  }
}
