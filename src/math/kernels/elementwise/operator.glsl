// The operator of a map, from its terms as they come from memory to its result as it is stored.
#include "math/kernels/elementwise/complex.glsl"
#include "math/kernels/elementwise/real.glsl"

#define Integer int
#include "math/kernels/elementwise/integer.glsl"
#define Integer int64_t
#include "math/kernels/elementwise/integer.glsl"

// A module that reads or writes float64 computes in no narrower float.
const uint kReal = kNumberSize == 8 ? kFloat64 : kFloat32;
const uint kWide = kType <= kInt64     ? WIDE_DTYPE(kType)
                   : kType <= kFloat64 ? kReal
                                       : kReal + (kComplex64 - kFloat32);
const uint kOutSize = SIZE_OF(kOutType);

uint digit(uint digits, uint t) { return digits >> 4 * t & 15; }
uint source_of(uint t) { return digit(kSources, t); }
uint type_of(uint t) { return digit(kTermTypes, t); }
uint size_of(uint t) { return SIZE_OF(type_of(t)); }

/// Element `e` of a pack of term `t`, which is in memory, in the wide dtype.
uvec4 wide_term(uint t, uvec4 pack, uint e) {
  const uvec4 own = element(pack, size_of(t), source_of(t) == kFromElement ? 0 : e);
  return convert(kWide, kType, convert(kType, type_of(t), own));
}

// The neighbour of a float that is narrower than `Number`, among its own kind.
uvec4 next_narrow(Number a, Number b) {
  if (!(a < b || a > b)) return convert(kType, kWide, pack_of(isnan(a) ? a : b));
  if (a == 0) return pack_of(uint(b < 0) << (8 * SIZE_OF(kType) - 1) % 32 | 1);
  return pack_of(convert(kType, kWide, pack_of(a)).x + ((b > a) == (a > 0) ? 1 : -1));
}

uvec4 result_of(uvec4 x[kTermSlots]) {
  uvec4 wide;
  if (kWide == kInt32) {
    wide = pack_of(uint(apply(int(x[0].x), int(x[1].x), int(x[2].x), int(x[3].x))));
  } else if (kWide == kInt64) {
    wide = pack_of(apply(int64_of(x[0]), int64_of(x[1]), int64_of(x[2]), int64_of(x[3])));
  } else if (kWide >= kComplex64) {
    wide = pack_of(apply(pair_of(x[0]), pair_of(x[1]), pair_of(x[2]), pair_of(x[3])));
  } else if (kOp == kNextAfter && kWide != kType) {
    return convert(kOutType, kType, next_narrow(pair_of(x[0]).x, pair_of(x[1]).x));
  } else {
    wide = pack_of(apply(pair_of(x[0]).x, pair_of(x[1]).x, pair_of(x[2]).x, pair_of(x[3]).x,
                         pair_of(x[4]).x, pair_of(x[5]).x));
  }
  return convert(kOutType, kType, convert(kType, kWide, wide));
}
