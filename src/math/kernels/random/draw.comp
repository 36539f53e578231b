#version 460
// draw: fills dense memory with random numbers, or drops elements at random.
//
// Work:      each element takes kWords of the call's stream of words.
#include "backend/vulkan/kernels/common/prelude.glsl"
#include "math/kernels/functions/complex.glsl"
#include "math/kernels/random/philox.glsl"

const uint kSize = SIZE_OF(kType);
const uint kWords = kSize == 8 || kDistribution == kIntegers ? 2 : 1;
const uint kBlocks = (kCount * kWords + 3) / 4;

uvec4 blocks[kBlocks];

uvec4 words_of(uint e) { return element(blocks[e * kWords / 4], 4 * kWords, e % (4 / kWords)); }

/// In [0, 1), on an even grid.
Number fraction_of(uint e) {
  if (kNumberSize == 8)
    return Number(uint64_of(words_of(e)) >> 11) * Number(1.1102230246251565404e-16lf);
  return Number(words_of(e).x >> 8) * Number(5.9604644775390625e-8);
}

/// An exponential variate. It is never 0, and its tail has all the random bits.
Number waiting_time(uint e) {
  const Number unit =
      kWords == 2 ? Number(5.42101086242752217e-20lf) : Number(2.3283064365386963e-10lf);
  const Number drawn = kWords == 2 ? Number(uint64_of(words_of(e))) : Number(words_of(e).x);
  const Number below_one =
      1 - (kWords == 2 ? Number(1.1102230246251565404e-16lf) : Number(5.9604644775390625e-8lf));
  return -log_e(min((drawn + 0.5) * unit, below_one));
}

// Box and Muller's. Neighbours share a radius and an angle.
Number normal_of(uint e) {
  const Number square = 2 * waiting_time(e & ~1u);
  const Number turn = 2 * fraction_of(e | 1) - 1;
#ifdef STREW_FLOAT64
  return square_root(square) * sine_of_pi_times(turn + e % 2 * 0.5);
#else
  // Within half a turn of 0, the device's own are close enough for noise.
  return square * inversesqrt(square) * (e % 2 == 0 ? sin(kPi * turn) : cos(kPi * turn));
#endif
}

/// The high half of the product, which is below `range` and as good as uniform.
uint64_t below(uint64_t range, uint64_t bits) {
  if (range == 0) return bits;
  const u64vec2 a = u64vec2(unpackUint2x32(range));
  const u64vec2 b = u64vec2(unpackUint2x32(bits));
  const uint64_t middle = a.y * b.x + (a.x * b.x >> 32);
  return a.y * b.y + (middle >> 32) + (a.x * b.y + uint(middle) >> 32);
}

uvec4 drawn(uint e, uvec4 x, inout uvec4 kept) {
  if (kDistribution == kIntegers) {
    return convert(kType, kInt64, pack_of(args.a + below(args.b, uint64_of(words_of(e)))));
  }
  const Number a = as_number(args.a);
  const Number b = as_number(args.b);
  Number y;
  switch (kDistribution) {
    case kUniform:
      y = a + (b - a) * fraction_of(e);
      // Rounding may reach the open end.
      if (number_of(kType, rounded_to(kType, y)) >= number_of(kType, rounded_to(kType, b))) y = a;
      break;
    case kNormal:
    case kLogNormal:
      y = a + b * normal_of(e);
      if (kDistribution == kLogNormal) y = exp_e(y);
      break;
    case kExponential: y = quotient_of(waiting_time(e), a); break;
    case kCauchy: y = a + b * tangent(kPi * (fraction_of(e) - 0.5)); break;
    case kGeometric: y = max(round_up(quotient_of(waiting_time(e), -log_one_plus(-a))), 1); break;
    case kBernoulli: y = Number(fraction_of(e) < a); break;
    case kDropout:
      insert(kept, 1, e, pack_of(uint(fraction_of(e) < a)));
      y = number_of(kType, x) * (fraction_of(e) < a ? b : 0);
  }
  return convert(kType, kNumberType, pack_of(y));
}

void store_elements(int64_t address, uint size, uvec4 pack, Part part) {
  store_part(address, size, kCount, pack,
             kInWords ? part : Part(0, min(part.end, int(kCount) - 1)));
  if (kInWords || !has(part, kCount - 1)) return;
  store(address + (kCount - 1) * size, size, element(pack, size, kCount - 1));
}

void main() {
  const uint64_t own = uint64_t(workgroup()) * kWorkgroupSize + gl_LocalInvocationIndex;
  if (own * kCount >= args.count) return;
  const int64_t first = int64_t(own * kCount);
  const Part part = Part(0, int(min(args.count - own * kCount, uint64_t(kCount))));
  uvec4 xs = uvec4(0);
  if (kDistribution == kDropout) {
    xs = load_part(args.x + first * kSize, kSize, kCount, kInWords ? kAligned : kStrided, kSize,
                   part);
  }
  UNROLLED for (uint b = 0; b < kBlocks; ++b) blocks[b] = philox(own * kBlocks + b);

  uvec4 results = uvec4(0);
  uvec4 kept = uvec4(0);
  UNROLLED for (uint e = 0; e < kCount; ++e)
      insert(results, kSize, e, drawn(e, element(xs, kSize, e), kept));
  store_elements(args.result + first * kSize, kSize, results, part);
  if (kDistribution == kDropout) store_elements(args.kept + first, 1, kept, part);
}
