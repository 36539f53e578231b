// The operator of a map, from its terms as they come from memory to its result as it is stored.
#include "math/kernels/elementwise/complex.glsl"
#include "math/kernels/elementwise/real.glsl"

#define Integer int
#include "math/kernels/elementwise/integer.glsl"
#define Integer int64_t
#include "math/kernels/elementwise/integer.glsl"

// A module that reads or writes float64 computes in no narrower float.
const uint kWide = kType <= kInt64     ? WIDE_DTYPE(kType)
                   : kType <= kFloat64 ? kNumberType
                                       : kNumberType + (kComplex64 - kFloat32);

// A driver unrolls a loop only if its body is small, and the code for a term is small only once its
// number is known. So terms are taken by this macro, and never by a loop.
#define EACH_TERM(action)    \
  if (kTerms > 0) action(0); \
  if (kTerms > 1) action(1); \
  if (kTerms > 2) action(2); \
  if (kTerms > 3) action(3); \
  if (kTerms > 4) action(4); \
  if (kTerms > 5) action(5)

uint digit(uint digits, uint t) { return digits >> 4 * t & 15; }
uint source_of(uint t) { return digit(kSources, t); }
uint type_of(uint t) { return t < kCastTerms ? digit(kTermTypes, t) : kType; }
uint size_of(uint t) { return SIZE_OF(type_of(t)); }

/// What the thread has loaded of each term. The packs take turns at the front, so that the loop
/// over them need not be unrolled.
uvec4 packs[kTermSlots][kUnroll];
/// The elements that the operator takes next, in the wide dtype.
uvec4 terms[kTermSlots];

void advance(uint t) { UNROLLED for (uint u = 1; u < kUnroll; ++u) packs[t][u - 1] = packs[t][u]; }

// These two go through the dtype that `widened` gives.
uvec4 to_wide(uvec4 bits) {
  bits = widened(kType, bits);
  if (kWide == WIDE_DTYPE(kType)) return bits;
  return pack_of(Pair(uintBitsToFloat(bits.xy)));
}

uvec4 from_wide(uvec4 bits) {
  return rounded(
      kType, kWide == WIDE_DTYPE(kType) ? bits : uvec4(floatBitsToUint(vec2(pair_of(bits))), 0, 0));
}

/// Element `e` of the front pack of term `t`, which came from memory.
uvec4 wide_term(uint t, uint e) {
  const uvec4 own = element(packs[t][0], size_of(t), source_of(t) == kFromElement ? 0 : e);
  if (type_of(t) == kBool && !is_integral(kType)) return pack_of(Pair(Number(own.x != 0), 0));
  return to_wide(t < kCastTerms ? convert(kType, type_of(t), own) : own);
}

// The neighbour of a float that is narrower than `Number`, among its own kind.
uvec4 next_narrow(Number a, Number b) {
  if (!(a < b || a > b)) return from_wide(pack_of(isnan(a) ? a : b));
  if (a == 0) return pack_of(uint(b < 0) << (8 * SIZE_OF(kType) - 1) % 32 | 1);
  return pack_of(from_wide(pack_of(a)).x + ((b > a) == (a > 0) ? 1 : -1));
}

uvec4 result_of_terms() {
  const uvec4 x[] = terms;
  uvec4 result;
  if (kWide == kInt32) {
    result = pack_of(uint(apply(int(x[0].x), int(x[1].x), int(x[2].x), int(x[3].x))));
  } else if (kWide == kInt64) {
    result = pack_of(apply(int64_of(x[0]), int64_of(x[1]), int64_of(x[2]), int64_of(x[3])));
  } else if (kWide >= kComplex64) {
    result = pack_of(apply(pair_of(x[0]), pair_of(x[1]), pair_of(x[2]), pair_of(x[3])));
  } else {
    result = pack_of(apply(pair_of(x[0]).x, pair_of(x[1]).x, pair_of(x[2]).x, pair_of(x[3]).x,
                           pair_of(x[4]).x, pair_of(x[5]).x));
  }
  const bool is_narrow = kOp == kNextAfter && kWide != kType;
  return is_narrow ? next_narrow(pair_of(x[0]).x, pair_of(x[1]).x) : from_wide(result);
}
