// From totals to results. A wide pack is four float32, or one number of another wide dtype.
#include "math/kernels/product/floats.glsl"
#include "math/kernels/product/index.glsl"

const uint kWide = WIDE_DTYPE(kType);
const uint kResultSize = SIZE_OF(kResultType);

uvec4 wide_pack(uint dtype, uvec4 pack) {
  return kWide == kFloat32 ? floatBitsToUint(floats_of(dtype, pack)) : widened(dtype, pack);
}

#define COMPLEX_PRODUCT(a, b) (a.xx * b + a.yy * b.yx * ivec2(-1, 1))

/// a * b + c, or b + c.
uvec4 accumulated(bool multiplies, uvec4 a, uvec4 b, uvec4 c) {
  if (kWide == kInt32) return pack_of((multiplies ? a.x * b.x : b.x) + c.x);
  if (kWide == kInt64) return pack_of((multiplies ? int64_of(a) : 1) * int64_of(b) + int64_of(c));
#ifdef STREW_FLOAT64
  const dvec2 x = dvec2(as_double(a), as_double(a.zwxy));
  const dvec2 y = dvec2(as_double(b), as_double(b.zwxy));
  const dvec2 z = dvec2(as_double(c), as_double(c.zwxy));
  const dvec2 sum = (!multiplies ? y : kWide == kFloat64 ? x * y : COMPLEX_PRODUCT(x, y)) + z;
  return uvec4(pack_of(sum.x).xy, pack_of(sum.y).xy);
#else
  const vec4 x = uintBitsToFloat(a);
  const vec4 y = uintBitsToFloat(b);
  const vec4 z = uintBitsToFloat(c);
  if (!multiplies) return floatBitsToUint(y + z);
  if (kWide == kFloat32) return floatBitsToUint(fma(x, y, z));
  return floatBitsToUint(vec4(COMPLEX_PRODUCT(x.xy, y.xy) + z.xy, 0, 0));
#endif
}

/// Of a wide pack of `count` totals, the first `wanted` exist. Their results and addends are at
/// these offsets.
void finish(i64vec4 matrices, ivec4 results, ivec4 addends, uint count, uint wanted, uvec4 totals) {
  const int size = int(kResultSize);
  if (args.scales) totals = accumulated(true, pack_of(args.alpha), totals, uvec4(0));
  if (kHasAddend) {
    uvec4 pack = uvec4(0);
    if (kPacksAddend) pack = load(matrices[kOfAddend] + int64_t(addends.x) * size, 4 * size);
    UNROLLED for (uint e = 0; e < (kPacksAddend ? 0 : count); ++e) {
      if (e < wanted)
        insert(pack, size, e, load(matrices[kOfAddend] + int64_t(addends[e]) * size, size));
    }
    totals = accumulated(true, pack_of(args.beta), wide_pack(kResultType, pack), totals);
  }
  const uvec4 pack = kWide == kFloat32 ? pack_floats(kResultType, uintBitsToFloat(totals))
                                       : rounded(kResultType, totals);
  if (kPacksResult) store(matrices[kOfResult] + int64_t(results.x) * size, 4 * size, pack);
  UNROLLED for (uint e = 0; e < (kPacksResult ? 0 : count); ++e) {
    if (e < wanted)
      store(matrices[kOfResult] + int64_t(results[e]) * size, size, element(pack, size, e));
  }
}

/// The same for neighbouring columns, of which none need exist.
void finish_columns(i64vec4 matrices, uint row, uint column, uint count, uvec4 totals) {
  if (row >= args.by[kByRow].count || column >= args.by[kByColumn].count) return;
  const ivec4 start = place_of(kByRow, row).offsets;
  ivec4 results = ivec4(0);
  ivec4 addends = ivec4(0);
  UNROLLED for (uint e = 0; e < count; ++e) {
    const ivec4 offsets = start + place_of(kByColumn, column + e).offsets;
    results[e] = offsets[kOfResult];
    addends[e] = offsets[kOfAddend];
  }
  finish(matrices, results, addends, count, args.by[kByColumn].count - column, totals);
}
